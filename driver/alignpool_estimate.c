/* About how many cycles a view takes. See alignpool.host.estimate. Counts stop at UINT32_MAX. */
#include "alignpool_planning.h"

/* Along one axis. Each step reads a cell, ends a window, or both. */
typedef struct {
  uint32_t jobs, reads, steps;
} walk;

static uint32_t most(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* To read or write that many bytes, 1 or more. */
static uint32_t pixel_cycles(const layer *l, uint32_t bytes) { return (bytes - 1) / (uint32_t)l->chunk_bytes + 1; }

/* Whether the build's descriptors hold the view. */
refusal alignpool__check_view(const layer *l, const view *v) {
  const axis *rows = &v->axes[0], *columns = &v->axes[1];
  const uint32_t *strides = columns->strides, period = (uint32_t)alignpool__period(columns);
  uint32_t pixel_strides = strides[SOURCE] * (uint32_t)columns->dilation | strides[TARGET] * period, others = 0;
  for (int side = SOURCE; side <= TARGET; side++) {
    pixel_strides |= strides[side];
    others |= (rows->offsets[side] + columns->offsets[side]) | rows->strides[side] | v->item_strides[side];
  }
  return alignpool__check_strides(l->chain, pixel_strides, others);
}

/* 0 if the build's descriptors cannot hold the view. The first phase of a dilation stands for all. */
uint32_t alignpool__cycles(const layer *l, const view *v) {
  if (alignpool__check_view(l, v)) return 0;
  axis rooms[2];
  const axis *const both[2] = {alignpool__phase(rooms, v->axes, 0), alignpool__phase(rooms + 1, v->axes + 1, 0)};
  uint32_t all_phases = 1;
  method how;
  alignpool__method(&how, l, both, v->channels, v->packed);
  walk walks[2];
  uint32_t starts = 0; /* the windows that have none before them to build on: one a job, or across one a strip */
  for (int across = 0; across < 2; across++) {
    const axis *w = both[across];
    all_phases *= (uint32_t)phases(&v->axes[across]);
    walk *along = &walks[across];
    const uint32_t cells = (uint32_t)lesser(most_cells(w), w->size), outputs = (uint32_t)w->outputs;
    starts = along->jobs = (uint32_t)ceil_div(w->outputs, alignpool__most_outputs(l, w));
    if (across) starts = most(starts, (uint32_t)ceil_div(w->outputs, how.tiles.strip));
    uint32_t reads = multiply_add(outputs, cells, 0);
    if (how.slides[across] || w->sampled) {
      const int32_t leaving = how.long_average ? greater(alignpool__first_cell(w, w->outputs - 1), 0) : 0;
      const uint32_t once = multiply_add(starts - 1, cells, (uint32_t)(w->size + leaving));
      if (once < reads) reads = once;
    }
    along->reads = reads;
    along->steps = most(reads, outputs);
  }
  const alignpool_build *build = &l->chain->build;
  const walk *y = &walks[0], *x = &walks[1];
  const uint32_t channels = (uint32_t)v->channels, words = (uint32_t)words_of(build, v->channels);
  const uint32_t rows = (uint32_t)both[0]->outputs, columns = (uint32_t)both[1]->outputs;
  const uint32_t sweeps = starts * (uint32_t)ceil_div((int32_t)words, how.tiles.tile);
  const uint32_t row_across = most(multiply_add(x->reads, pixel_cycles(l, channels << v->packed), 0),
                                   multiply_add(x->steps, words, 0));
  uint32_t slowest = multiply_add(y->reads, row_across, 0);
  slowest = most(slowest, multiply_add(y->steps, most(columns * words, sweeps * ALIGNPOOL_LEAST_ROW_CYCLES), 0));
  slowest = most(slowest, rows * columns * pixel_cycles(l, channels));
  const uint32_t image = multiply_add(y->jobs * sweeps, ALIGNPOOL_SWEEP_CYCLES, slowest);
  const uint32_t jobs = y->jobs * x->jobs * (uint32_t)ceil_div(v->channels, most_channels(build, v->channels));
  return multiply_add(all_phases, multiply_add((uint32_t)v->items, image, jobs * ALIGNPOOL_JOB_CYCLES), 0);
}

/* The cycles of one job that reads the source and writes the target, each once and with no lane idle. */
uint32_t alignpool__floor(const layer *l, const view *v) {
  const axis *y = &v->axes[0], *x = &v->axes[1];
  const uint32_t pixels = most((uint32_t)y->size * (uint32_t)x->size, (uint32_t)y->outputs * (uint32_t)x->outputs);
  const uint32_t bytes = (uint32_t)v->items * pixels * (uint32_t)v->channels;
  return ALIGNPOOL_JOB_CYCLES + ALIGNPOOL_SWEEP_CYCLES + pixel_cycles(l, bytes);
}
