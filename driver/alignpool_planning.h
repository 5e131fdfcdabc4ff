/* The planning of pools and resizes. Each file follows the module of alignpool.host that it names, step by step, so
 * that both hosts build the same descriptors. Where Python makes a list, C asks for one element after the other, and
 * where Python returns a changed copy, C changes its argument. */
#ifndef ALIGNPOOL_PLANNING_H
#define ALIGNPOOL_PLANNING_H

#include "alignpool_private.h"

/* The windows along one axis. Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart.
 * Uneven bins count origin, stride and kernel in 1 / `unit` of a cell, and take every cell that they touch. */
typedef struct {
  int32_t size, outputs, kernel, stride, origin, dilation, unit;
  int32_t padding_after; /* 0 unless an average counts it */
  int32_t sampled;       /* for a resized axis, 1 + its index in the view's `samples` */
  /* In the SOURCE and the TARGET, in bytes. A tensor's address is the sum of the offsets of its two axes. */
  uint32_t offsets[2], strides[2];
} axis;

#define CELL_EXTENT (1 << ALIGNPOOL_WEIGHT_FRACTION)

/* An axis in a descriptor's fixed point, before its fields are parted between `Axis` and `AxisExtension`. */
typedef struct {
  int32_t size, origin;
  uint32_t step, step_low, step_high, extent;
} grid;

/* What is still to be chosen for a view, in this order. */
enum { PASSES, SHAPE, ORIENTATION, NOTHING };

/* A way to look at a layer's bytes. */
typedef struct view view;
struct view {
  axis axes[2]; /* down, across */
  uint32_t item_strides[2];
  int32_t items, channels, packed;
  int32_t open;           /* the next choice */
  uint32_t scratch_bytes; /* that it writes, if it is a pass before the last */
  codes codes;
  /* The rest is the same for all views of a layer. */
  alignpool_chain *chain;
  int32_t longest_window, longest_stride; /* in cells */
  bool may_turn_packed;                   /* an average can round differently, or count too many cells */
  const alignpool_pool *pool;             /* if the next choice is PASSES */
  const grid *samples;                    /* if an axis is sampled */
  /* Sets the fields of an `Axis` as if it were `y`, and returns its `MORE` bits. Each operator has its own, so that a
   * program links only those of the operators that it calls. */
  uint32_t (*put_axis)(uint32_t *words, const axis *w, const view *v);
};

/* alignpool_windows.c */
void alignpool__identity(axis *w, int32_t size);
int32_t alignpool__phase(axis *w, int32_t index);
void alignpool__cut(axis *w, int32_t start, int32_t stop);

/* In 1 / `unit` of a cell. */
ALWAYS_INLINE int32_t start_of(const axis *w, int32_t index) { return w->origin + index * w->stride; }
ALWAYS_INLINE int32_t reach_of(const axis *w) { return (w->kernel - 1) * w->dilation; }

ALWAYS_INLINE int32_t most_cells(const axis *w) { return ceil_div(w->kernel - 1, w->unit) + 1; }
ALWAYS_INLINE bool overlap(const axis *w) { return w->outputs > 1 && w->kernel + w->unit > w->stride + 1; }
ALWAYS_INLINE int32_t first_counted(const view *v, const axis *w) {
  return IS_SET(&v->codes, COUNT_PADDING) ? lesser(w->origin, 0) : 0;
}

/* The most cells from `low` on that count in any of these undilated windows of whole cells. */
ALWAYS_INLINE int32_t most_covered(const axis *w, int32_t low) {
  const int32_t high = w->size + w->padding_after;
  int32_t most = 0;
  /* Windows grow until one starts on a cell that counts, and then only shrink. */
  for (int32_t first = w->origin, left = w->outputs; left--; first += w->stride) {
    most = greater(most, lesser(first + w->kernel, high) - greater(first, low));
    if (first >= low) break;
  }
  return most;
}

/* alignpool_jobs.c. How a job goes over undilated windows. */
enum { SLIDES_DOWN = 1, SLIDES_ACROSS = 2, LONG_AVERAGE = 4 };

uint32_t alignpool__method(const view *v);
tiling alignpool__window_tiling(const view *v);
uint32_t alignpool__put_cells(uint32_t *words, const axis *w, const view *v);
refusal alignpool__append_job(view *v);

#define AXIS_WIDTH(field) ALIGNPOOL_JOB_Y_##field##_WIDTH

/* A field of `Extension`, placed as if that began with `x`. */
#define MORE_BIT(field) (ALIGNPOOL_JOB_EXTENSION_##field##_BIT - ALIGNPOOL_JOB_EXTENSION_X_STEP_LOW_BIT)
#define MORE(field, value) ((uint32_t)(value) << MORE_BIT(field))

ALWAYS_INLINE uint32_t put_grid(uint32_t *words, const grid *g) {
  words[WORD_OF(Y_SIZE)] |= PLACED(Y_SIZE, g->size);
  words[WORD_OF(Y_ORIGIN)] = (uint32_t)g->origin;
  words[WORD_OF(Y_STEP)] = g->step;
  words[WORD_OF(Y_EXTENT)] = g->extent % (1u << AXIS_WIDTH(EXTENT));
  return MORE(X_STEP_LOW, g->step_low) | MORE(X_STEP_HIGH, g->step_high) |
         MORE(X_EXTENT_HIGH, g->extent >> AXIS_WIDTH(EXTENT));
}

/* alignpool_pieces.c */
int32_t alignpool__most_outputs(const view *v, const axis *w);
refusal alignpool__append_pieces(view *v);

/* alignpool_views.c and alignpool_passes.c. At each choice, way 0 leaves a view as it is. Any other way makes it one or
 * more parts. These functions make the view part `index`, and return false if there is no such part. */
enum { FLATTENED = 1, PACKED, WIDENED, PACKED_TURNED, WIDENED_TURNED, SHAPES };
enum { FACTORS = 1, NARROW_FACTORS, DOWN_THEN_ACROSS, THEN_PAIRS, CHAINS };
#define FURTHER_PASS 8 /* added to FACTORS or NARROW_FACTORS for each pass after the second */

bool alignpool__pass(view *v, uint32_t way, int32_t index);
bool alignpool__reshape(view *v, uint32_t way, int32_t index);
bool alignpool__turn(view *v, uint32_t way, int32_t index);
void alignpool__stack(view *v);

/* alignpool_estimate.c */
refusal alignpool__check_view(const view *v);
uint32_t alignpool__cycles(view *v);
uint32_t alignpool__floor(const view *v);

/* alignpool_plans.c */
refusal alignpool__append_view(view *v);

#endif
