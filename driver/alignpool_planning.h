/* The planning of pools and resizes. Each file follows the module of alignpool.host that it names, step by step, so
 * that both hosts build the same descriptors. Where Python makes a list, C asks for one element after the other.
 *
 * A function with a `room` returns its argument if that needs no change, and otherwise a changed copy in the room. */
#ifndef ALIGNPOOL_PLANNING_H
#define ALIGNPOOL_PLANNING_H

#include "alignpool_private.h"

/* The windows along one axis. Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart.
 * Uneven bins count origin, stride and kernel in 1 / `unit` of a cell, and take every cell that they touch. */
typedef struct {
  int32_t size, outputs, kernel, stride, origin, dilation, unit;
  int32_t padding_after; /* 0 unless an average counts it */
  int32_t sampled;       /* for a resized axis, 1 + its index in the layer's `samples` */
  /* In the SOURCE and the TARGET, in bytes. A tensor's address is the sum of the offsets of its two axes. */
  uint32_t offsets[2], strides[2];
} axis;

/* A way to look at a layer's bytes. */
typedef struct {
  axis axes[2]; /* down, across */
  uint32_t item_strides[2];
  int32_t items, channels, packed;
} view;

#define CELL_EXTENT (1 << ALIGNPOOL_WEIGHT_FRACTION)

/* An axis in a descriptor's fixed point, before its fields are parted between `Axis` and `AxisExtension`. */
typedef struct {
  int32_t size, origin;
  uint32_t step, step_low, step_high, extent;
} grid;

/* What all jobs of a layer share. */
typedef struct {
  alignpool_chain *chain;
  /* These two may be NULL. Only the operators that need them set them, so that a program without those links less. */
  bool (*flatten)(view *v, const alignpool_build *build, int32_t index);
  void (*refine)(grid *g, const axis *w, const grid *samples); /* for bins or samples that lie between cells */
  bool average, count_padding;
  bool may_turn[2];                       /* a view that is not packed, and one that is */
  int32_t longest_window, longest_stride; /* in cells */
  int32_t taps, max_size, chunk_bytes;    /* as in `Config` */
  const grid *samples;
  descriptor codes;
} layer;

/* alignpool_windows.c */
void alignpool__identity(axis *w, int32_t size);
void alignpool__bins(axis *w, int32_t outputs);
int32_t alignpool__first_cell(const axis *w, int32_t index);
int32_t alignpool__last_cell(const axis *w, int32_t index);
int32_t alignpool__period(const axis *w);
const axis *alignpool__phase(axis *room, const axis *windows, int32_t index);
void alignpool__cut(axis *w, int32_t start, int32_t stop);
int32_t alignpool__most_covered(const axis *w, bool count_padding);

static inline int32_t first_counted(const axis *w, bool count_padding) {
  return count_padding ? lesser(w->origin, 0) : 0;
}

static inline int32_t phases(const axis *w) { return lesser(alignpool__period(w), w->outputs); }
static inline int32_t most_cells(const axis *w) { return ceil_div(w->kernel - 1, w->unit) + 1; }
static inline bool overlap(const axis *w) { return w->outputs > 1 && (w->kernel > w->stride || w->unit > 1); }

/* alignpool_jobs.c */
typedef struct {
  bool long_average, slides[2]; /* down, across */
  tiling tiles;
} method;

int32_t alignpool__most_outputs(const layer *l, const axis *w);
void alignpool__method(method *how, const layer *l, const axis *const both[2], int32_t channels, int32_t packed);
refusal alignpool__append_view(const layer *l, const view *v);

/* alignpool_views.c */
typedef enum { AS_IT_IS, FLATTENED, PACKED, WIDENED, PACKED_TURNED, WIDENED_TURNED, ROWS_AS_PIXELS } reshaping;
enum { STACKED = 1, TURNED = 2 }; /* the bits of an orientation */

bool alignpool__flatten(view *v, const alignpool_build *build, int32_t index);
const view *alignpool__orient(view *room, const layer *l, const view *v, uint32_t orientation);
const view *alignpool__reshape(view *room, const layer *l, const view *v, reshaping shape, int32_t index);

/* alignpool_estimate.c */
refusal alignpool__check_view(const layer *l, const view *v);
uint32_t alignpool__cycles(const layer *l, const view *v);
uint32_t alignpool__floor(const layer *l, const view *v);

/* alignpool_plans.c. The cheapest of the choices so far; `cycles` is 0 while there is none. */
typedef struct {
  uint32_t floor, cycles, choice;
} search;

bool alignpool__beats(uint32_t cycles, const search *best);
bool alignpool__offer(search *best, uint32_t cycles, uint32_t choice);
void alignpool__plan_pass(search *best, const layer *l, const view *v);
refusal alignpool__append_pass(const layer *l, const view *v);

/* alignpool_passes.c */
refusal alignpool__append_passes(const layer *l, const view *v, const alignpool_pool *pool);

/* alignpool_layers.c */
refusal alignpool__begin_layer(layer *l, view *v, alignpool_chain *chain, const alignpool_tensor *input,
                               const alignpool_tensor *output, const alignpool_bounds *bounds,
                               alignpool_rounding rounding);

#endif
