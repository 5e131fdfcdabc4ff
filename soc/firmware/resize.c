/* Bilinear upsampling with half-pixel coordinates. */
#include "bilinear.h"
#include "job.h"
#include "resize_data.h"

enum { HEIGHT = COUNT(input[0]), WIDTH = COUNT(input[0][0]), CHANNELS = COUNT(input[0][0][0]) };
enum { ROWS = COUNT(expected[0]), COLUMNS = COUNT(expected[0][0]) };

static alignpool_error append(alignpool_chain *chain, uint32_t output) {
  const alignpool_tensor from = TENSOR(ADDRESS(input), input), to = TENSOR(output, expected);
  const alignpool_resizing resizing = {.coordinates = ALIGNPOOL_HALF_PIXEL, .mode = ALIGNPOOL_BILINEAR};
  return alignpool_resize(chain, &from, &to, &resizing);
}

static neighbours place_sample(int index, int size, int outputs) {
  const int32_t half_cell = 1 << (POSITION_BITS - 1);
  return neighbours_of((2 * index + 1) * size * half_cell / outputs - half_cell, size);
}

static void loop(int8_t *output) {
  neighbours columns[COLUMNS];
  for (int x = 0; x < COLUMNS; x++) columns[x] = place_sample(x, WIDTH, COLUMNS);
  for (int y = 0; y < ROWS; y++) {
    const neighbours row = place_sample(y, HEIGHT, ROWS);
    for (int x = 0; x < COLUMNS; x++) {
      const sample s = sample_of(&input[0][0][0][0], WIDTH, CHANNELS, row, columns[x]);
      for (int channel = 0; channel < CHANNELS; channel++) *output++ = sample_mean(sample_value(&s, channel), 1);
    }
  }
}

const job resize = {"resize", expected, sizeof expected, append, loop, 1};
