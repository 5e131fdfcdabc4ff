/* The pooling operators: from their parameters to windows, down and across. See alignpool.host.geometry. */
#include "alignpool_planning.h"

/* These keep the arithmetic within 32 bits. Any longer stride leaves the same single window. */
#define MAX_KERNEL (1 << 24)
#define LONGEST_STRIDE (MAX_KERNEL * ALIGNPOOL_MAX_DILATION)

static int32_t along(const alignpool_pair *pair, int across) {
  return *(const int32_t *)((const char *)pair + (size_t)across * offsetof(alignpool_pair, x));
}

static int32_t side_of(const alignpool_tensor *tensor, int across) { return across ? tensor->width : tensor->height; }

/* From an identity to the windows of one axis, with PyTorch's output shape. */
static refusal slide(axis *w, const alignpool_pool *pool, int across) {
  int32_t before = along(&pool->before, across), after = along(&pool->after, across);
  const int32_t kernel = along(&pool->kernel, across), dilation = along(&pool->dilation, across);
  int32_t stride = along(&pool->stride, across);
  REQUIRE(within(kernel, 1, MAX_KERNEL) && stride >= 0, "kernel must be 1 to 2^24, stride >= 0");
  REQUIRE(within(dilation, 0, ALIGNPOOL_MAX_DILATION), "dilation must be 1 to " TEXT(ALIGNPOOL_MAX_DILATION));
  REQUIRE(within(before, 0, ALIGNPOOL_MAX_PADDING) && within(after, 0, ALIGNPOOL_MAX_PADDING),
          "padding must be 0 to " TEXT(ALIGNPOOL_MAX_PADDING));
  w->kernel = kernel;
  w->stride = stride = stride ? lesser(stride, LONGEST_STRIDE) : kernel;
  if (dilation && kernel > 1) w->dilation = dilation;
  const int32_t span = (kernel - 1) * w->dilation + 1;
  if (pool->same) {
    REQUIRE(!before && !after, "`same` takes no other padding");
    const int32_t total = greater(span - 1 - (w->size - 1) % stride, 0);
    before = total / 2;
    after = total - before;
  }
  const int32_t travel = before + w->size + after - span + (pool->ceil_mode ? stride - 1 : 0);
  REQUIRE(travel >= 0, "kernel exceeds the padded map");
  w->outputs = travel / stride + 1;
  if (pool->ceil_mode && (w->outputs - 1) * stride - before >= w->size) w->outputs--;
  w->origin = -before;
  w->padding_after = after;
  return NULL;
}

/* Refuses a window with no pixel, or with more than `longest` cells that count. */
static refusal check_windows(const axis *windows, bool count_padding, int32_t longest) {
  for (int32_t index = phases(windows); index--;) {
    axis room;
    const axis *w = alignpool__phase(&room, windows, index);
    REQUIRE(w->size && w->origin + w->kernel > 0 && alignpool__first_cell(w, w->outputs - 1) < w->size,
            "a window has no pixel");
    SUPPORT(w->kernel <= longest || alignpool__most_covered(w, count_padding) <= longest,
            "a window is too long: long_windows take " TEXT(ALIGNPOOL_MAX_LONG_WINDOW));
  }
  return NULL;
}

alignpool_pair alignpool_pool_size(const alignpool_tensor *input, const alignpool_pool *pool) {
  axis both[2] = {{0}};
  for (int across = 0; across < 2; across++) {
    axis *w = &both[across];
    alignpool__identity(w, side_of(input, across));
    if (!within(w->size, 1, MAX_SIDE) || slide(w, pool, across) || check_windows(w, false, INT32_MAX))
      return (alignpool_pair){0, 0};
  }
  return (alignpool_pair){both[0].outputs, both[1].outputs};
}

static refusal set_sliding(layer *l, view *v, const alignpool_tensor *output, const alignpool_pool *pool) {
  axis *w = v->axes;
  for (int across = 0; across < 2; across++, w++) {
    TRY(slide(w, pool, across));
    if (!l->count_padding) w->padding_after = 0;
    TRY(check_windows(w, l->count_padding, l->longest_window));
  }
  REQUIRE(v->axes[0].outputs == output->height && v->axes[1].outputs == output->width,
          "output is not alignpool_pool_size()");
  return NULL;
}

/* The low 32 bits of value / unit, with `fraction` bits and rounded up. */
static uint32_t fixed_ceiling(int32_t value, int32_t unit, int32_t fraction) {
  const int32_t whole = ceil_div(value, unit);
  const uint32_t excess = (uint32_t)(whole * unit - value);
  return ((uint32_t)whole << fraction) - (excess ? alignpool__quotient(excess, (uint32_t)unit, fraction) : 0);
}

/* Origin and step round up and the extent rounds down, so that an edge on a cell's border stays there. */
static void refine_bins(grid *g, const axis *w, const grid *samples) {
  (void)samples;
  if (w->unit == 1) return;
  g->origin = (int32_t)fixed_ceiling(w->origin, w->unit, ALIGNPOOL_ORIGIN_FRACTION);
  g->step = fixed_ceiling(w->stride, w->unit, ALIGNPOOL_STEP_FRACTION);
  g->step_high = (uint32_t)(w->stride / w->unit) >> (ALIGNPOOL_JOB_Y_STEP_WIDTH - ALIGNPOOL_STEP_FRACTION);
  g->extent = (uint32_t)(w->kernel * CELL_EXTENT / w->unit - 1);
}

static refusal set_bins(layer *l, view *v, const alignpool_tensor *output, const alignpool_pool *pool) {
  (void)pool;
  l->refine = refine_bins;
  for (int across = 0; across < 2; across++) {
    axis *w = &v->axes[across];
    const int32_t bins = side_of(output, across);
    REQUIRE(bins <= ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS || bins == w->size,
            "an adaptive pool has at most " TEXT(ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS) " bins a side");
    alignpool__bins(w, bins);
    TRY(check_windows(w, l->count_padding, l->longest_window));
  }
  return NULL;
}

static int32_t most_counted(const alignpool_build *build) {
  return power_of_two(build->features.long_windows ? ALIGNPOOL_LONG_COUNT_BITS : build->limits.count_bits);
}

static bool rescales(const layer *l) {
  const uint32_t rescale = PLACED(ROUNDING, ALIGNPOOL_ROUNDING_RESCALE); /* it has every bit of the field */
  return (l->codes.words[WORD_OF(ROUNDING)] & rescale) == rescale;
}

static refusal begin_average(layer *l, view *v, alignpool_chain *chain, const alignpool_tensor *input,
                             const alignpool_tensor *output, const alignpool_bounds *bounds,
                             alignpool_rounding rounding) {
  REQUIRE((unsigned)rounding < ALIGNPOOL_ROUNDING_RESCALE, "rounding must be HALF_AWAY, HALF_EVEN or FLOOR");
  TRY(alignpool__begin_layer(l, v, chain, input, output, bounds, rounding));
  REQUIRE(rounding != ALIGNPOOL_ROUNDING_FLOOR || !rescales(l), "FLOOR cannot change the scale or the zero point");
  l->average = true;
  l->flatten = alignpool__flatten;
  l->longest_window = lesser(l->longest_window, most_counted(&chain->build));
  PUT(&l->codes, AVERAGE, true);
  return NULL;
}

/* A packed view that is turned counts two bytes for each cell of a column. If it rescales, it rounds differently. */
static refusal append_average(layer *l, const view *v) {
  const int32_t cells = greater(most_cells(&v->axes[0]), most_cells(&v->axes[1]));
  l->may_turn[true] = !rescales(l) && 2 * cells <= most_counted(&l->chain->build);
  return alignpool__append_pass(l, v);
}

static alignpool_error maximum_in_passes(alignpool_chain *chain, const alignpool_tensor *input,
                                         const alignpool_tensor *output, const alignpool_pool *pool,
                                         refusal set_windows(layer *, view *, const alignpool_tensor *,
                                                             const alignpool_pool *)) {
  layer l;
  view v;
  refusal refused = alignpool__begin_layer(&l, &v, chain, input, output, &pool->bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused) refused = set_windows(&l, &v, output, pool);
  l.flatten = alignpool__flatten;
  return alignpool__settle(chain, refused ? refused : alignpool__append_passes(&l, &v, pool));
}

alignpool_error alignpool_lean_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                        const alignpool_tensor *output, const alignpool_pool *pool) {
  layer l;
  view v;
  refusal refused = alignpool__begin_layer(&l, &v, chain, input, output, &pool->bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused) refused = set_sliding(&l, &v, output, pool);
  return alignpool__settle(chain, refused ? refused : alignpool__append_pass(&l, &v));
}

alignpool_error alignpool__max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                    const alignpool_tensor *output, const alignpool_pool *pool) {
  return maximum_in_passes(chain, input, output, pool, set_sliding);
}

alignpool_error alignpool_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  return alignpool__max_pool(chain, input, output, pool);
}

alignpool_error alignpool_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  layer l;
  view v;
  refusal refused = begin_average(&l, &v, chain, input, output, &pool->bounds, pool->rounding);
  if (!refused) {
    l.count_padding = pool->count_include_pad;
    PUT(&l.codes, COUNT_PADDING, l.count_padding);
    refused = set_sliding(&l, &v, output, pool);
  }
  return alignpool__settle(chain, refused ? refused : append_average(&l, &v));
}

alignpool_error alignpool_adaptive_max_pool_in_passes(alignpool_chain *chain, const alignpool_tensor *input,
                                                      const alignpool_tensor *output, const alignpool_pool *pool) {
  return maximum_in_passes(chain, input, output, pool, set_bins);
}

alignpool_error alignpool_adaptive_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, const alignpool_bounds *bounds) {
  alignpool_pool pool = {.scratch_bytes = 0};
  if (bounds) pool.bounds = *bounds;
  return alignpool_adaptive_max_pool_in_passes(chain, input, output, &pool);
}

alignpool_error alignpool_adaptive_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, alignpool_rounding rounding,
                                            const alignpool_bounds *bounds) {
  layer l;
  view v;
  refusal refused = begin_average(&l, &v, chain, input, output, bounds, rounding);
  if (!refused) refused = set_bins(&l, &v, output, NULL);
  return alignpool__settle(chain, refused ? refused : append_average(&l, &v));
}

alignpool_error alignpool_clip(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                               const alignpool_bounds *bounds) {
  layer l;
  view v;
  refusal refused = alignpool__begin_layer(&l, &v, chain, input, output, bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused && (input->height != output->height || input->width != output->width))
    refused = BAD_ARGUMENT "tensors differ in height or width";
  l.flatten = alignpool__flatten;
  return alignpool__settle(chain, refused ? refused : alignpool__append_pass(&l, &v));
}
