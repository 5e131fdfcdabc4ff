/* A 3 × 3 maximum with stride 2, of a tensor with 24 channels and no padding between its pixels. */
#include "job.h"
#include "pool_data.h"

enum { KERNEL = 3, STRIDE = 2, CHANNELS = COUNT(input[0][0][0]) };

static alignpool_error append(alignpool_chain *chain, uint32_t output) {
  const alignpool_tensor from = TENSOR(ADDRESS(input), input), to = TENSOR(output, expected);
  const alignpool_pool window = {.kernel = {KERNEL, KERNEL}, .stride = {STRIDE, STRIDE}};
  return alignpool_max_pool(chain, &from, &to, &window);
}

static void loop(int8_t *output) {
  for (int y = 0; y < COUNT(expected[0]); y++)
    for (int x = 0; x < COUNT(expected[0][0]); x++)
      for (int channel = 0; channel < CHANNELS; channel++) {
        int largest = INT8_MIN;
#pragma GCC unroll 9
        for (int cell = 0; cell < KERNEL * KERNEL; cell++) {
          const int value = input[0][STRIDE * y + cell / KERNEL][STRIDE * x + cell % KERNEL][channel];
          if (value > largest) largest = value;
        }
        *output++ = (int8_t)largest;
      }
}

const job pool = {"pool", expected, sizeof expected, append, loop, 0};
