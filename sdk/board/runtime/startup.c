/* Start-up code, and the stand-in MSDK's functions, for firmware on q7-board. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mxc.h"

/* The emulator's own peripheral. Stored ELF files rely on this layout: only append to it. */
typedef struct {
  uint32_t output;
  uint32_t exit_status;
  uint32_t microseconds;
  uint32_t idle_until; /* lets time pass, up to then or to the next interrupt */
  char* heap_end;      /* the stack may not grow below this */
  void (*handler)(void);
  uint32_t interrupt_enabled;
  uint32_t fingerprint_bytes;
  const uint32_t* fingerprints;
} host_t;
#define HOST ((volatile host_t*)0x4ffff000)

extern char q7_data_image[], q7_data_start[], q7_data_end[], q7_bss_start[], q7_bss_end[];
extern void __libc_init_array(void);
extern int main(void);
#pragma weak CNN_IRQHandler

SCB_Type q7_system_control;
mxc_tmr_regs_t q7_timers[6];
mxc_gpio_regs_t q7_ports[4];
uint32_t SystemCoreClock = Q7_CPU_HZ;

void Reset_Handler(void) {
  memcpy(q7_data_start, q7_data_image, q7_data_end - q7_data_start);
  memset(q7_bss_start, 0, q7_bss_end - q7_bss_start);
  HOST->heap_end = q7_bss_end;
  HOST->handler = CNN_IRQHandler;
  setvbuf(stdout, NULL, _IONBF, 0); /* so that the last words before a hang are seen */
  __libc_init_array();
  exit(main());
}

void q7_check_fingerprints(const uint32_t* table, size_t bytes) {
  HOST->fingerprint_bytes = bytes;
  HOST->fingerprints = table;
}

/* ---- What the C library needs ---- */

void _init(void) {}
void _fini(void) {}

void _exit(int status) {
  HOST->exit_status = status;
  for (;;) {
  }
}

int _write(int file, const char* text, int length) {
  (void)file;
  for (int i = 0; i < length; i++) HOST->output = text[i];
  return length;
}

void* _sbrk(ptrdiff_t growth) {
  static char* end = q7_bss_end;
  char* const previous = end;

  if (growth > (char*)__builtin_frame_address(0) - end) {
    errno = ENOMEM;
    return (void*)-1;
  }
  end += growth;
  HOST->heap_end = end;
  return previous;
}

/* ---- The MSDK ---- */

void NVIC_EnableIRQ(IRQn_Type irq) {
  if (irq == CNN_IRQn) HOST->interrupt_enabled = 1;
}

void NVIC_DisableIRQ(IRQn_Type irq) {
  if (irq == CNN_IRQn) HOST->interrupt_enabled = 0;
}

void MXC_NVIC_SetVector(IRQn_Type irq, void (*handler)(void)) {
  if (irq == CNN_IRQn) HOST->handler = handler;
  NVIC_EnableIRQ(irq);
}

void MXC_SYS_ClockEnable(mxc_sys_periph_clock_t clock) { MXC_GCR->pclkdis0 &= ~(1ul << clock); }
void MXC_SYS_ClockDisable(mxc_sys_periph_clock_t clock) { MXC_GCR->pclkdis0 |= 1ul << clock; }

/* The emulated CPU always runs at full speed. */
int MXC_SYS_Clock_Select(mxc_sys_system_clock_t clock) {
  (void)clock;
  return E_NO_ERROR;
}

void SystemCoreClockUpdate(void) {}
void MXC_ICC_Enable(mxc_icc_regs_t* cache) { (void)cache; }

int MXC_Delay(uint32_t microseconds) {
  const uint32_t start = HOST->microseconds;
  const uint32_t end = microseconds < UINT32_MAX - start ? start + microseconds : UINT32_MAX;

  while (HOST->microseconds < end) HOST->idle_until = end;
  return E_NO_ERROR;
}

void MXC_TMR_SW_Start(mxc_tmr_regs_t* timer) { timer->started = HOST->microseconds; }
unsigned int MXC_TMR_SW_Stop(mxc_tmr_regs_t* timer) { return HOST->microseconds - timer->started; }

int MXC_GPIO_Config(const mxc_gpio_cfg_t* config) {
  (void)config;
  return E_NO_ERROR;
}

void MXC_GPIO_OutSet(mxc_gpio_regs_t* port, uint32_t mask) { port->out |= mask; }
void MXC_GPIO_OutClr(mxc_gpio_regs_t* port, uint32_t mask) { port->out &= ~mask; }

void LED_On(unsigned int led) { (void)led; }
void LED_Off(unsigned int led) { (void)led; }
void LED_Toggle(unsigned int led) { (void)led; }
