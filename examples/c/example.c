/* RoiAlign of two boxes and then a 2 × 2 maximum of the results, as one chain, on a build of any lane count. */
#include <stdio.h>

#include "platform.h"

enum { SIDE = 8, CHANNELS = 64, BOXES = 2, BINS = 4, IMAGE_STRIDE = 16 };

/* Each member is a multiple of 128 bytes, so none shares a cache line or a memory word with another. */
typedef struct {
  uint8_t descriptors[2][ALIGNPOOL_DESCRIPTOR_BYTES];
  int32_t boxes[8][4];
  int8_t map[SIDE][SIDE][CHANNELS];
  int8_t crops[BOXES][BINS][BINS][CHANNELS];
  int8_t pooled[BOXES][BINS / 2][BINS / 2][CHANNELS];
} buffers;

/* Linear in y and x, so that the mean of a bin is the value at its centre. */
static int ramp(int y, int x, int channel) { return 10 * y + 3 * x - channel; }

/* In image pixels; each box covers 4 × 4 cells of the map. */
static const int32_t CORNERS[BOXES][4] = {{16, 16, 80, 80}, {48, 32, 112, 96}};

static void fill(buffers *ram) {
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      for (int channel = 0; channel < CHANNELS; channel++) ram->map[y][x][channel] = (int8_t)ramp(y, x, channel);
  for (int box = 0; box < BOXES; box++)
    for (int corner = 0; corner < 4; corner++) ram->boxes[box][corner] = CORNERS[box][corner];
}

static int count_wrong(const buffers *ram) {
  int wrong = 0;
  for (int box = 0; box < BOXES; box++) {
    const int left = CORNERS[box][0] / IMAGE_STRIDE, top = CORNERS[box][1] / IMAGE_STRIDE;
    for (int y = 0; y < BINS / 2; y++)
      for (int x = 0; x < BINS / 2; x++)
        for (int channel = 0; channel < CHANNELS; channel++) {
          const int largest = ramp(top + 2 * y + 1, left + 2 * x + 1, channel);
          wrong += ram->pooled[box][y][x][channel] != (largest > 0 ? largest : 0);
        }
  }
  return wrong;
}

int example(const platform *soc, void *memory) {
  buffers *ram = memory;
  alignpool_device device;
  if (alignpool_open(&device, soc->registers)) return printf("no alignpool block at these registers\n"), 1;

  /* Once for each network: describe the tensors and build the chain. */
  const alignpool_build *build = &device.build;
  const alignpool_tensor map = alignpool_dense(build, soc->bus_address(ram->map), 1, SIDE, SIDE, CHANNELS);
  const alignpool_tensor crops = alignpool_dense(build, soc->bus_address(ram->crops), BOXES, BINS, BINS, CHANNELS);
  const alignpool_tensor pooled =
      alignpool_dense(build, soc->bus_address(ram->pooled), BOXES, BINS / 2, BINS / 2, CHANNELS);
  const alignpool_boxes boxes = {.address = soc->bus_address(ram->boxes)};
  const alignpool_scale scale = {1.0f / IMAGE_STRIDE, 1.0f / IMAGE_STRIDE};
  const alignpool_sampling sampling = {.alignment = ALIGNPOOL_ALIGNED, .sampling_ratio = {2, 2}};
  const alignpool_pool pool = {.kernel = {2, 2}, .bounds = {.activation = ALIGNPOOL_RELU}};

  alignpool_chain chain;
  if (alignpool_chain_init(&chain, build, ram->descriptors, soc->bus_address(ram), sizeof ram->descriptors) ||
      alignpool_roi_align(&chain, &map, &boxes, &crops, scale, &sampling) ||
      alignpool_max_pool(&chain, &crops, &pooled, &pool))
    return printf("refused: %s\n", chain.problem), 1;

  /* For each frame: hand the buffers to the block, run, and take the result back. */
  fill(ram);
  soc->clean(ram, sizeof *ram);
  alignpool_result result = {0};
  if (alignpool_run(&device, &chain, &result))
    return printf("fault %d at descriptor %#lx\n", (int)result.fault, (unsigned long)result.descriptor), 1;
  soc->invalidate(ram->pooled, sizeof ram->pooled);

  const int wrong = count_wrong(ram);
  printf("%lu jobs in %lu cycles; %d of %d results are wrong\n", (unsigned long)chain.count,
         (unsigned long)result.cycles, wrong, (int)sizeof ram->pooled);
  return wrong != 0;
}
