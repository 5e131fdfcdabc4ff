/* RoiAlign of overlapping boxes, with 2 × 2 samples in each bin. */
#include "bilinear.h"
#include "box_head_data.h"
#include "job.h"

enum { IMAGE_STRIDE = 16, RATIO = 2, SAMPLES = RATIO * RATIO, BINS = COUNT(expected[0]) };
enum { HEIGHT = COUNT(input[0]), WIDTH = COUNT(input[0][0]), CHANNELS = COUNT(input[0][0][0]) };

static alignpool_error append(alignpool_chain *chain, uint32_t output) {
  const alignpool_tensor map = TENSOR(ADDRESS(input), input), crops = TENSOR(output, expected);
  const alignpool_boxes boxes = {.address = ADDRESS(corners)};
  const alignpool_scale scale = {1.0f / IMAGE_STRIDE, 1.0f / IMAGE_STRIDE};
  const alignpool_sampling sampling = {.alignment = ALIGNPOOL_ALIGNED, .sampling_ratio = {RATIO, RATIO}};
  return alignpool_roi_align(chain, &map, &boxes, &crops, scale, &sampling);
}

/* Every sample along one axis of a box that lies within the image. */
static void place_samples(neighbours *samples, int32_t start, int32_t end, int size) {
  const int32_t cell = 1 << POSITION_BITS, pixel = cell / IMAGE_STRIDE;
  for (int index = 0; index < BINS * RATIO; index++) {
    const int32_t offset = (end - start) * pixel * (2 * index + 1) / (2 * BINS * RATIO);
    samples[index] = neighbours_of(start * pixel - cell / 2 + offset, size);
  }
}

static void average_bin(int8_t *output, const neighbours *rows, const neighbours *columns) {
  int32_t totals[CHANNELS];
#pragma GCC unroll 4
  for (int index = 0; index < SAMPLES; index++) {
    const sample s = sample_of(&input[0][0][0][0], WIDTH, CHANNELS, rows[index / RATIO], columns[index % RATIO]);
    for (int channel = 0; channel < CHANNELS; channel++) {
      const int32_t total = (index ? totals[channel] : 0) + sample_value(&s, channel);
      if (index < SAMPLES - 1) totals[channel] = total;
      else output[channel] = sample_mean(total, SAMPLES);
    }
  }
}

static void loop(int8_t *output) {
  for (int box = 0; box < COUNT(corners); box++) {
    neighbours rows[BINS * RATIO], columns[BINS * RATIO];
    place_samples(columns, corners[box][0], corners[box][2], WIDTH);
    place_samples(rows, corners[box][1], corners[box][3], HEIGHT);
    for (int y = 0; y < BINS; y++)
      for (int x = 0; x < BINS; x++, output += CHANNELS) average_bin(output, rows + RATIO * y, columns + RATIO * x);
  }
}

const job box_head = {"box_head", expected, sizeof expected, append, loop, 1};
