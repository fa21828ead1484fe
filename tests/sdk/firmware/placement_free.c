/* Runs one input through the placement-free calls, and prints checksums of each output and of what
 * cnn_unload() gives. A large input fits the flash only once, so CHANNELS_FIRST picks its order. */
#include <stdio.h>

#include "cnn.h"

volatile uint32_t cnn_time;

static const int8_t input[CNN_INPUT_SIZE] = {
#include "input.inc"
};
static const size_t output_bytes[CNN_OUTPUT_COUNT] = {OUTPUT_BYTES};
static uint32_t buffer[CNN_UNLOAD_WORDS];

static void print_checksum(size_t bytes) {
  uint32_t sum = 0;

  for (size_t i = 0; i < bytes; i++) sum = sum * 31 + ((const uint8_t*)buffer)[i];
  printf("%lu\n", (unsigned long)sum);
}

static void print_outputs(void) {
  cnn_wait();
  for (int i = 0; cnn_read_output(i, buffer) == CNN_OK; i++) print_checksum(output_bytes[i]);
}

int main(void) {
  cnn_enable(MXC_S_GCR_PCLKDIV_CNNCLKSEL_PCLK, MXC_S_GCR_PCLKDIV_CNNCLKDIV_DIV1);
  cnn_init();
  cnn_load_weights();
  cnn_load_bias();
  cnn_configure();
  if (cnn_verify_weights() != CNN_OK) return 1;
  if (cnn_feed_row(1, input) != CNN_FAIL) return 2;

  if (CHANNELS_FIRST) {
    cnn_feed_chw(input);
    print_outputs();
    cnn_feed_chw(input);
  } else {
    cnn_feed_hwc(input);
    print_outputs();
    for (int row = 0; row < CNN_INPUT_HEIGHT; row++)
      cnn_feed_row(row, &input[row * CNN_INPUT_WIDTH * CNN_INPUT_CHANNELS]);
  }
  print_outputs();
  cnn_unload(buffer);
  print_checksum(UNLOADED_BYTES);
  return 0;
}
