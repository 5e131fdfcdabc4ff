/* From a view to its descriptors. See alignpool.host.planner. */
#include "alignpool_planning.h"

#define WIDTH(field) ALIGNPOOL_JOB_Y_##field##_WIDTH

/* How far a walk through the pieces of an axis has come. */
typedef struct {
  int32_t phase, output;
} cursor;

/* How many undilated windows one job takes. */
int32_t alignpool__most_outputs(const layer *l, const axis *w) {
  if (w->stride > l->longest_stride * w->unit || (w->unit > 1 && !l->chain->build.features.uneven_bins)) return 1;
  int32_t most = l->max_size;
  if (w->size > most) most = lesser(most, greater((most - 1) * w->unit + 1 - w->kernel, 0) / w->stride + 1);
  return w->unit > 1 ? lesser(most, ALIGNPOOL_MAX_UNEVEN_OUTPUTS) : most;
}

/* Shortens the kernel of undilated windows that all hang over an end of the map. First come those that end on the map,
 * then those that cover all of it, then those that start on it. The result holds for the group that `output` is in,
 * and the function returns where that group ends. */
static int32_t trim(axis *w, bool count_padding, int32_t output) {
  const int32_t kernel = alignpool__most_covered(w, count_padding), low = first_counted(w, count_padding);
  const int32_t whole = ceil_div(w->size + w->padding_after - w->kernel - w->origin, w->stride);
  const int32_t after = floor_div(low - w->origin, w->stride) + 1;
  int32_t stop = w->outputs;
  if (output < whole) {
    stop = whole;
    w->origin += w->kernel - kernel;
  } else if (output < after) {
    stop = after;
    w->origin = low;
    w->stride = 0;
  }
  w->kernel = kernel;
  return lesser(stop, w->outputs);
}

/* The next piece of an axis that fits a descriptor, or false after the last. */
static bool next_piece(axis *piece, const layer *l, const axis *w, cursor *at) {
  if (at->phase == phases(w)) return false;
  COPY(piece, alignpool__phase(piece, w, at->phase));
  const int32_t start = at->output, outputs = piece->outputs;
  const bool too_long = piece->unit == 1 && piece->kernel > l->longest_window;
  int32_t stop = too_long ? trim(piece, l->count_padding, start) : outputs;
  stop = lesser(stop, start + alignpool__most_outputs(l, piece));
  *at = stop < outputs ? (cursor){at->phase, stop} : (cursor){at->phase + 1, 0};
  if (!piece->sampled) alignpool__cut(piece, start, stop);
  return true;
}

static bool fits_taps(const layer *l, const axis *w) { return w->kernel <= (l->taps - (w->unit > 1)) * w->unit; }

/* How a job goes over undilated windows, down and across. */
void alignpool__method(method *how, const layer *l, const axis *const both[2], int32_t channels, int32_t packed) {
  const alignpool_build *build = &l->chain->build;
  const axis *columns = both[1];
  const bool fits[2] = {fits_taps(l, both[0]), fits_taps(l, columns)};
  how->long_average = l->average & !(fits[0] & fits[1]);
  for (int across = 0; across < 2; across++) {
    const axis *w = both[across];
    /* A running sum takes two steps for each cell of the stride. */
    const bool pays = how->long_average ? build->features.long_windows & (2 * w->stride < w->kernel) : fits[across];
    how->slides[across] = pays & overlap(w);
  }
  if (packed) how->slides[1] = false;
  /* Each strip starts its first window afresh, so it is kept two windows long. */
  int32_t least = ALIGNPOOL_LEAST_TILE;
  if (overlap(columns) && columns->unit == 1) {
    const uint32_t room = multiply_add((uint32_t)columns->stride, 1u << build->limits.line_bits, 0);
    least = clamp((int32_t)(room / (2 * (uint32_t)columns->kernel)), 1, least);
  }
  how->tiles = alignpool__tiling(build, channels, columns->outputs, least, packed);
}

/* For windows of whole cells. */
static grid grid_of(const axis *w) {
  const uint32_t stride = (uint32_t)w->stride, origin = (uint32_t)w->origin << ALIGNPOOL_ORIGIN_FRACTION;
  const uint32_t step_high = stride >> (WIDTH(STEP) - ALIGNPOOL_STEP_FRACTION), extent = (uint32_t)w->kernel - 1;
  return (grid){w->size, (int32_t)origin, stride << ALIGNPOOL_STEP_FRACTION, 0, step_high, extent * CELL_EXTENT};
}

#define EXTENSION_BIT(field) (ALIGNPOOL_JOB_EXTENSION_##field##_BIT - ALIGNPOOL_JOB_EXTENSION_Y_STEP_LOW_BIT)
#define LOW_BITS(field, value) ((uint32_t)(value) % (1u << WIDTH(field)))

/* Sets the fields of an `Axis` as if it were `y`, and returns the bits of its `AxisExtension`. */
static uint32_t put_axis(uint32_t *words, const grid *g, const axis *w, bool slide) {
  const uint32_t padding = (uint32_t)w->padding_after;
  words[WORD_OF(Y_SIZE)] = PLACED(Y_SIZE, g->size) | PLACED(Y_SLIDE, slide) | PLACED(Y_OUTPUTS, w->outputs);
  words[WORD_OF(Y_ORIGIN)] = (uint32_t)g->origin;
  words[WORD_OF(Y_STEP)] = g->step;
  words[WORD_OF(Y_EXTENT)] = LOW_BITS(EXTENT, g->extent) | PLACED(Y_PADDING_AFTER, LOW_BITS(PADDING_AFTER, padding));
  return g->step_low | g->step_high << EXTENSION_BIT(Y_STEP_HIGH) |
         g->extent >> WIDTH(EXTENT) << EXTENSION_BIT(Y_EXTENT_HIGH) |
         padding >> WIDTH(PADDING_AFTER) << EXTENSION_BIT(Y_PADDING_HIGH);
}

static refusal append_job(const layer *l, const view *v, const axis *const both[2], const share *part) {
  const axis *y = both[0], *x = both[1];
  descriptor job;
  method how;
  uint32_t more[2];
  bool long_bins = false;
  COPY(&job, &l->codes);
  alignpool__method(&how, l, both, part->channels, v->packed);
  for (int across = 0; across < 2; across++) {
    const axis *w = both[across];
    grid g = grid_of(w);
    if (l->refine) l->refine(&g, w, l->samples);
    more[across] = put_axis(job.words + across * (WORD_OF(X_SIZE) - WORD_OF(Y_SIZE)), &g, w, how.slides[across]);
    const int32_t count = l->average ? alignpool__most_covered(w, l->count_padding) << (across & v->packed) : 0;
    long_bins |= count > power_of_two(l->chain->build.limits.count_bits);
  }
  for (int side = SOURCE; side <= TARGET; side++) {
    const uint32_t channel = (uint32_t)part->first_channel << (side == SOURCE ? v->packed : 0);
    const uint32_t item = (uint32_t)part->first_item * v->item_strides[side];
    put_tensor(&job, side, y->offsets[side] + x->offsets[side] + item + channel, x->strides[side], y->strides[side],
               v->item_strides[side]);
  }
  PUT(&job, PACKED, v->packed);
  PUT(&job, TILE, how.tiles.tile);
  PUT(&job, STRIP, how.tiles.strip);
  PUT(&job, EXTENSION_Y_STEP_LOW, more[0]); /* as far as its word goes */
  PUT(&job, EXTENSION_Y_PADDING_HIGH, more[0] >> EXTENSION_BIT(Y_PADDING_HIGH));
  PUT(&job, EXTENSION_X_STEP_LOW, more[1]);
  PUT(&job, EXTENSION_LONG_BINS, long_bins);
  if (more[0] | more[1] | long_bins) PUT(&job, KIND, ALIGNPOOL_KIND_EXTENDED_WINDOW);
  return alignpool__append(l->chain, &job, part);
}

/* By items and channels, then down, then across. */
refusal alignpool__append_view(const layer *l, const view *v) {
  axis y, x;
  const axis *const both[2] = {&y, &x};
  for (share part = {0, 0, 0, 0}; alignpool__next_share(&l->chain->build, &part, v->items, v->channels);)
    for (cursor down = {0, 0}; next_piece(&y, l, &v->axes[0], &down);)
      for (cursor across = {0, 0}; next_piece(&x, l, &v->axes[1], &across);) TRY(append_job(l, v, both, &part));
  return NULL;
}
