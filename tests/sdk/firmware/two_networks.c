/* Switches between two networks, and prints each one's output for an input of ones. */
#include <stdio.h>
#include <string.h>

#include "first_cnn.h"
#include "second_cnn.h"

volatile uint32_t cnn_time;

#define RUN(name, NAME)                                                                    \
  do {                                                                                     \
    static int8_t input[NAME##_CNN_INPUT_SIZE];                                            \
    static name##_cnn_output0_t output[NAME##_CNN_OUTPUT0_SIZE];                           \
    name##_cnn_enable(MXC_S_GCR_PCLKDIV_CNNCLKSEL_PCLK, MXC_S_GCR_PCLKDIV_CNNCLKDIV_DIV1); \
    name##_cnn_init();                                                                     \
    name##_cnn_load_weights();                                                             \
    name##_cnn_load_bias();                                                                \
    name##_cnn_configure();                                                                \
    memset(input, 1, sizeof(input));                                                       \
    name##_cnn_feed_chw(input);                                                            \
    name##_cnn_wait();                                                                     \
    name##_cnn_read_output(0, output);                                                     \
    for (int i = 0; i < NAME##_CNN_OUTPUT0_SIZE; i++) printf("%ld ", (long)output[i]);     \
  } while (0)

int main(void) {
  RUN(first, FIRST);
  RUN(second, SECOND);
  RUN(first, FIRST);
  return 0;
}
