/* The pooling operators: from their parameters to windows, down and across. See alignpool.host.geometry. */
#include "alignpool_layers.h"

/* These keep the arithmetic within 32 bits. Any longer stride leaves the same single window. */
#define MAX_KERNEL (1 << 24)
#define LONGEST_STRIDE (MAX_KERNEL * ALIGNPOOL_MAX_DILATION)

ALWAYS_INLINE int32_t along(const alignpool_pair *pair, int across) { return (int32_t)member(pair, 0, across); }

/* The windows of one axis, with PyTorch's output shape. */
static refusal slide(axis *w, int32_t size, const alignpool_pool *pool, int across) {
  int32_t before = along(&pool->before, across), after = along(&pool->after, across);
  int32_t stride = along(&pool->stride, across), dilation = along(&pool->dilation, across);
  const int32_t kernel = along(&pool->kernel, across);
  REQUIRE(within(kernel, 1, MAX_KERNEL) && stride >= 0, "kernel must be 1 to 2^24, stride >= 0");
  REQUIRE(within(dilation, 0, ALIGNPOOL_MAX_DILATION), "dilation must be 1 to " TEXT(ALIGNPOOL_MAX_DILATION));
  REQUIRE(within(before, 0, ALIGNPOOL_MAX_PADDING) && within(after, 0, ALIGNPOOL_MAX_PADDING),
          "padding must be 0 to " TEXT(ALIGNPOOL_MAX_PADDING));
  stride = stride ? lesser(stride, LONGEST_STRIDE) : kernel;
  if (!dilation || kernel == 1) dilation = 1;
  const int32_t reach = (kernel - 1) * dilation;
  if (pool->same) {
    REQUIRE(!(before | after), "`same` takes no other padding");
    after = greater(reach - (size - 1) % stride, 0);
    before = after >> 1;
    after -= before;
  }
  const int32_t travel = before + size - 1 + after - reach + pool->ceil_mode * (stride - 1);
  REQUIRE(travel >= 0, "kernel exceeds the padded map");
  int32_t steps = travel / stride;
  if (steps * stride - before >= size) steps -= pool->ceil_mode;
  const int32_t last_start = steps * stride - before;
  bool on_map = before <= reach && last_start < size;
  /* A dilated window can step over a short map. The pattern repeats after `dilation` windows. */
  for (int32_t index = 0; size < dilation && index < dilation && index <= steps; index++)
    on_map &= (index * stride - before + reach) % dilation < size;
  REQUIRE(on_map, "a window has no pixel");
  w->size = size;
  w->outputs = steps + 1;
  w->kernel = kernel;
  w->stride = stride;
  w->origin = -before;
  w->dilation = dilation;
  w->unit = 1;
  w->padding_after = after;
  w->sampled = 0;
  return NULL;
}

alignpool_pair alignpool_pool_size(const alignpool_tensor *input, const alignpool_pool *pool) {
  axis y, x;
  if (!has_legal_sides(input) || slide(&y, input->height, pool, 0) || slide(&x, input->width, pool, 1))
    return (alignpool_pair){0, 0};
  return (alignpool_pair){y.outputs, x.outputs};
}

ALWAYS_INLINE refusal set_sliding(view *v, const alignpool_tensor *input, const alignpool_tensor *output,
                                  const alignpool_pool *pool, bool count_padding) {
  TRY(slide(&v->axes[0], input->height, pool, 0));
  TRY(slide(&v->axes[1], input->width, pool, 1));
  if (!count_padding) v->axes[0].padding_after = v->axes[1].padding_after = 0;
  REQUIRE(v->axes[0].outputs == output->height && v->axes[1].outputs == output->width,
          "output is not alignpool_pool_size()");
  return NULL;
}

static refusal set_bins(axis *w, int32_t size, int32_t bins) {
  REQUIRE(bins <= ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS || bins == size,
          "an adaptive pool has at most " TEXT(ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS) " bins a side");
  const int32_t common = gcd(bins, size);
  alignpool__identity(w, size);
  w->outputs = bins;
  w->kernel = w->stride = size / common;
  w->unit = bins / common;
  return NULL;
}

static refusal set_adaptive(view *v, const alignpool_tensor *input, const alignpool_tensor *output) {
  TRY(set_bins(&v->axes[0], input->height, output->height));
  return set_bins(&v->axes[1], input->width, output->width);
}

/* The low 32 bits of value / unit, with `fraction` bits and rounded up. */
static uint32_t fixed_ceiling(int32_t value, int32_t unit, int32_t fraction) {
  const int32_t whole = ceil_div(value, unit);
  const uint32_t excess = (uint32_t)(whole * unit - value);
  return ((uint32_t)whole << fraction) - (excess ? fixed_quotient(excess, (uint32_t)unit, fraction) : 0);
}

/* Origin and step round up and the extent rounds down, so that an edge on a cell's border stays there. */
static uint32_t put_bins(uint32_t *words, const axis *w, const view *v) {
  if (w->unit == 1) return alignpool__put_cells(words, w, v);
  const grid g = {.size = w->size,
                  .origin = (int32_t)fixed_ceiling(w->origin, w->unit, ALIGNPOOL_ORIGIN_FRACTION),
                  .step = fixed_ceiling(w->stride, w->unit, ALIGNPOOL_STEP_FRACTION),
                  .step_high = (uint32_t)(w->stride / w->unit) >> (AXIS_WIDTH(STEP) - ALIGNPOOL_STEP_FRACTION),
                  .extent = (uint32_t)(w->kernel * CELL_EXTENT / w->unit - 1)};
  return put_grid(words, &g);
}

/* An average must also know how many cells count. */
static uint32_t put_counted_bins(uint32_t *words, const axis *w, const view *v) {
  const uint32_t more = put_bins(words, w, v), padding = (uint32_t)w->padding_after;
  int32_t count = w->unit > 1 ? most_cells(w) : most_covered(w, first_counted(v, w));
  if (v->packed && w == &v->axes[1]) count *= 2;
  words[WORD_OF(Y_PADDING_AFTER)] |= PLACED(Y_PADDING_AFTER, padding); /* as far as its word goes */
  return more | MORE(X_PADDING_HIGH, padding >> AXIS_WIDTH(PADDING_AFTER)) |
         MORE(LONG_BINS, count > power_of_two(v->chain->build.limits.count_bits));
}

static refusal append_average(view *v, alignpool_rounding rounding) {
  const alignpool_build *build = &v->chain->build;
  const uint32_t rescale = PLACED(ROUNDING, ALIGNPOOL_ROUNDING_RESCALE); /* it has every bit of the field */
  const bool rescales = (v->codes.flags & rescale) == rescale;
  const uint32_t count_bits = build->features.long_windows ? ALIGNPOOL_LONG_COUNT_BITS : build->limits.count_bits;
  const int32_t most = power_of_two(count_bits);
  REQUIRE((unsigned)rounding < ALIGNPOOL_ROUNDING_RESCALE, "rounding must be HALF_AWAY, HALF_EVEN or FLOOR");
  REQUIRE(rounding != ALIGNPOOL_ROUNDING_FLOOR || !rescales, "FLOOR cannot change the scale or the zero point");
  v->codes.flags |= PLACED(AVERAGE, true);
  v->longest_window = lesser(v->longest_window, most);
  v->put_axis = put_counted_bins;
  /* A packed view that is turned counts two bytes for each cell of a column. If it rescales, it rounds differently. */
  v->may_turn_packed = !rescales && 2 * greater(most_cells(&v->axes[0]), most_cells(&v->axes[1])) <= most;
  return alignpool__append_view(v);
}

ALWAYS_INLINE refusal append_maximum(view *v, const alignpool_pool *pool) {
  v->pool = pool;
  if (pool->scratch_bytes) v->open = PASSES;
  return alignpool__append_view(v);
}

alignpool_error alignpool_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  view v;
  refusal refused = begin_layer(&v, chain, input, output, &pool->bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused) refused = set_sliding(&v, input, output, pool, false);
  return alignpool__settle(chain, refused ? refused : append_maximum(&v, pool));
}

alignpool_error alignpool_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  view v;
  refusal refused = begin_layer(&v, chain, input, output, &pool->bounds, pool->rounding);
  if (!refused) {
    v.codes.flags |= PLACED(COUNT_PADDING, pool->count_include_pad);
    refused = set_sliding(&v, input, output, pool, pool->count_include_pad);
  }
  return alignpool__settle(chain, refused ? refused : append_average(&v, pool->rounding));
}

alignpool_error alignpool_adaptive_max_pool_in_passes(alignpool_chain *chain, const alignpool_tensor *input,
                                                      const alignpool_tensor *output, const alignpool_pool *pool) {
  view v;
  refusal refused = begin_layer(&v, chain, input, output, &pool->bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused) refused = set_adaptive(&v, input, output);
  v.put_axis = put_bins;
  return alignpool__settle(chain, refused ? refused : append_maximum(&v, pool));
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
  view v;
  refusal refused = begin_layer(&v, chain, input, output, bounds, rounding);
  if (!refused) refused = set_adaptive(&v, input, output);
  return alignpool__settle(chain, refused ? refused : append_average(&v, rounding));
}

alignpool_error alignpool_clip(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                               const alignpool_bounds *bounds) {
  view v;
  refusal refused = begin_layer(&v, chain, input, output, bounds, ALIGNPOOL_ROUNDING_HALF_AWAY);
  if (!refused && (input->height != output->height || input->width != output->width))
    refused = BAD_ARGUMENT "tensors differ in height or width";
  alignpool__identity(&v.axes[0], input->height);
  alignpool__identity(&v.axes[1], input->width);
  return alignpool__settle(chain, refused ? refused : alignpool__append_view(&v));
}
