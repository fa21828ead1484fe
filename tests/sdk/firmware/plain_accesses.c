/* Firmware in the manner of the vendor's generator: a statement for each access, a wait on
 * `cnn_time`, and a halt after a failed test. A recording supplies the accesses. */
#include <stdint.h>
#include <stdio.h>

#include "gcfr_regs.h"
#include "mxc.h"

volatile uint32_t cnn_time;

void CNN_ISR(void) {
  *((volatile uint32_t*)FIRST_CTRL) &= ~((1 << 12) | 1);
  LED_Off(1);
  cnn_time = MXC_TMR_SW_Stop(MXC_TMR0);
}

void fail(void) {
  printf("\n*** FAIL ***\n\n");
  while (1);
}

int main(void) {
  MXC_ICC_Enable(MXC_ICC0);
  MXC_SYS_Clock_Select(MXC_SYS_CLOCK_IPO);
  SystemCoreClockUpdate();
  MXC_Delay(SEC(2));
  MXC_GCFR->reg3 = 0xf;
  MXC_GCFR->reg1 = 0xf;
  MXC_GCFR->reg0 = 0xf;
  MXC_GCFR->reg2 = 0x0;
  MXC_GCFR->reg3 = 0x0;
  MXC_SYS_ClockEnable(MXC_SYS_PERIPH_CLOCK_CNN);
  MXC_NVIC_SetVector(CNN_IRQn, CNN_ISR);
  SCB->SCR &= ~SCB_SCR_SLEEPDEEP_Msk;
  MXC_TMR_SW_Start(MXC_TMR0);
#include "accesses.inc"
  printf("\n*** PASS ***\n\n");
  return 0;
}
