/* About how many cycles a view takes. See alignpool.host.estimate. Counts stop at UINT32_MAX. */
#include "alignpool_planning.h"

static uint32_t most(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* To read or write that many bytes, 1 or more. */
static uint32_t pixel_cycles(const view *v, uint32_t bytes) {
  const alignpool_build *build = &v->chain->build;
  return (bytes - 1) / (uint32_t)lesser((int32_t)bus_bytes(build), (int32_t)build->features.lanes) + 1;
}

/* Whether the build's descriptors hold the view's addresses and strides. */
refusal alignpool__check_view(const view *v) {
  const axis *rows = &v->axes[0], *columns = &v->axes[1];
  const uint32_t *strides = columns->strides;
  uint32_t pixel_strides = strides[SOURCE] | strides[TARGET], others = 0;
  for (int side = SOURCE; side <= TARGET; side++)
    others |= (rows->offsets[side] + columns->offsets[side]) | rows->strides[side] | v->item_strides[side];
  return check_strides(v->chain, pixel_strides, others);
}

/* 0 if the build's descriptors cannot hold the view. The first phase of a dilation stands for all. The view is left as
 * that phase, whose strides are longer. */
uint32_t alignpool__cycles(view *v) {
  const alignpool_build *build = &v->chain->build;
  axis *const y = &v->axes[0], *const x = &v->axes[1];
  uint32_t phases = !alignpool__check_view(v); /* a factor of the result */
  phases *= (uint32_t)(alignpool__phase(y, 0) * alignpool__phase(x, 0));
  phases *= !alignpool__check_view(v);
  const uint32_t method = alignpool__method(v);
  const tiling tiles = alignpool__window_tiling(v);
  /* Along each axis, the cells that are read, and the windows that have none before them to build on. */
  uint32_t reads[2], starts[2], jobs = ALIGNPOOL_JOB_CYCLES;
  for (int across = 0; across < 2; across++) {
    const axis *w = &v->axes[across];
    const uint32_t cells = (uint32_t)lesser(most_cells(w), w->size);
    const int32_t each = alignpool__most_outputs(v, w);
    jobs *= (uint32_t)ceil_div(w->outputs, each);
    starts[across] = (uint32_t)ceil_div(w->outputs, across ? lesser(each, tiles.strip) : each);
    reads[across] = multiply_add((uint32_t)w->outputs, cells, 0);
    if (method >> across & 1 || w->sampled) {
      const int32_t leaving = method & LONG_AVERAGE ? greater(start_of(w, w->outputs - 1), 0) : 0;
      const uint32_t once = multiply_add(starts[across] - 1, cells, (uint32_t)(w->size + leaving));
      if (once < reads[across]) reads[across] = once;
    }
  }
  const uint32_t channels = (uint32_t)v->channels, words = (uint32_t)words_of(build, v->channels);
  const uint32_t rows = (uint32_t)y->outputs, columns = (uint32_t)x->outputs;
  const uint32_t sweeps = starts[1] * (uint32_t)ceil_div((int32_t)words, tiles.tile);
  const uint32_t row_across = multiply_add(reads[1], pixel_cycles(v, channels << v->packed), 0);
  const uint32_t row_down = most(columns * words, sweeps * ALIGNPOOL_LEAST_ROW_CYCLES);
  uint32_t slowest = multiply_add(reads[0], most(row_across, row_down), 0);
  slowest = most(slowest, multiply_add(rows, most(columns * pixel_cycles(v, channels), row_down), 0));
  const uint32_t image = multiply_add(starts[0] * sweeps, ALIGNPOOL_SWEEP_CYCLES, slowest);
  return multiply_add(phases, multiply_add((uint32_t)v->items, image, jobs), 0);
}

/* The cycles of one job that reads the source and writes the target, each once and with no lane idle. */
uint32_t alignpool__floor(const view *v) {
  const axis *y = &v->axes[0], *x = &v->axes[1];
  const uint32_t pixels = most((uint32_t)y->size * (uint32_t)x->size, (uint32_t)y->outputs * (uint32_t)x->outputs);
  const uint32_t bytes = (uint32_t)v->items * pixels * (uint32_t)v->channels;
  return ALIGNPOOL_JOB_CYCLES + ALIGNPOOL_SWEEP_CYCLES + pixel_cycles(v, bytes);
}
