/* Resize: from its parameters to the positions of its samples, down and across. See alignpool.host.samples.
 * A position has POSITION_FRACTION bits, 32. */
#include "alignpool_layers.h"

#define CELL ((int64_t)1 << ALIGNPOOL_POSITION_FRACTION)
#define WEIGHT_LSB (CELL >> ALIGNPOOL_WEIGHT_FRACTION)
#define ORIGIN_LSB (CELL >> ALIGNPOOL_ORIGIN_FRACTION)
#define STEP_LOW_BITS (ALIGNPOOL_POSITION_FRACTION - ALIGNPOOL_STEP_FRACTION)

/* dividend / divisor × 2^exponent as a position, rounded to nearest. The exponent is not negative. */
static int64_t ratio(uint32_t dividend, uint32_t divisor, int32_t exponent) {
  const uint32_t high = fixed_quotient(dividend, divisor, exponent + 1);
  return ((int64_t)high * CELL + fixed_quotient(dividend, divisor, exponent + 33) + 1) / 2;
}

/* floor(position / 2^bits), for a position of -1 cell or more. */
static int32_t shortened(int64_t position, int32_t bits) {
  return (int32_t)((int64_t)((uint64_t)(position + CELL) >> bits) - (CELL >> bits));
}

/* The distance between two samples. A float may fall short of the factor that was meant, or exceed it, by an LSB. */
static refusal find_step(int64_t *step, int32_t size, int32_t outputs, float factor, bool align_corners) {
  *step = ratio((uint32_t)(size - align_corners), (uint32_t)greater(outputs - align_corners, 1), 0);
  if (is_zero(factor)) return NULL;
  REQUIRE(real_within(factor, 1.0f / (2 * ALIGNPOOL_MAX_LONG_WINDOW), 2.0f * ALIGNPOOL_MAX_LONG_WINDOW),
          "a scale_factor must be positive, and leave 1 to " TEXT(ALIGNPOOL_MAX_LONG_WINDOW) " cells");
  const uint64_t cells = (uint64_t)(uint32_t)size * mantissa_of(factor), unit = (uint64_t)1 << -exponent_of(factor);
  REQUIRE((uint32_t)outputs * unit <= cells + (uint32_t)size && cells < (uint32_t)(outputs + 1) * unit + (uint32_t)size,
          "the output's size is not the input's times scale_factor, rounded down");
  if (!align_corners) *step = ratio(1, mantissa_of(factor), -exponent_of(factor));
  return NULL;
}

/* What to add to a position. The block cuts it to a weight's bits, and for a nearest mode to a whole cell. */
static int64_t rounding_offset(const alignpool_resizing *resizing) {
  alignpool_interpolation mode = resizing->mode;
  if (mode == ALIGNPOOL_NEAREST)
    mode = resizing->coordinates == ALIGNPOOL_ASYMMETRIC ? ALIGNPOOL_NEAREST_FLOOR : ALIGNPOOL_NEAREST_HALF_UP;
  switch (mode) {
    case ALIGNPOOL_NEAREST_FLOOR: return ALIGNPOOL_NEAREST_GUARD;
    case ALIGNPOOL_NEAREST_CEIL: return CELL - ALIGNPOOL_NEAREST_GUARD;
    case ALIGNPOOL_NEAREST_HALF_UP: return CELL / 2 + ALIGNPOOL_NEAREST_GUARD;
    case ALIGNPOOL_NEAREST_HALF_DOWN: return CELL / 2 - ALIGNPOOL_NEAREST_GUARD;
    default: return WEIGHT_LSB / 2;
  }
}

/* The samples of one axis, over only the cells that they need. A sample off the map needs the cell at its edge. */
static void set_grid(grid *g, axis *w, int64_t step, const alignpool_resizing *resizing) {
  const int64_t reach = resizing->mode == ALIGNPOOL_BILINEAR ? CELL - WEIGHT_LSB : 0;
  const int64_t start = resizing->coordinates == ALIGNPOOL_HALF_PIXEL ? step / 2 - CELL / 2 : 0;
  const int32_t origin = shortened(start + rounding_offset(resizing) + ORIGIN_LSB / 2,
                                   ALIGNPOOL_POSITION_FRACTION - ALIGNPOOL_ORIGIN_FRACTION);
  const int64_t first = origin * ORIGIN_LSB, last = first + (w->outputs - 1) * step + reach;
  const int32_t low = clamp(shortened(first, ALIGNPOOL_POSITION_FRACTION), 0, w->size - 1);
  g->size = clamp(shortened(last, ALIGNPOOL_POSITION_FRACTION) + 1, 1, w->size) - low;
  g->origin = origin - low * power_of_two(ALIGNPOOL_ORIGIN_FRACTION);
  g->step_low = (uint32_t)step % (1u << STEP_LOW_BITS);
  g->step = (uint32_t)(step >> STEP_LOW_BITS);
  g->step_high = (uint32_t)(step >> STEP_LOW_BITS >> ALIGNPOOL_JOB_Y_STEP_WIDTH);
  g->extent = (uint32_t)(reach / WEIGHT_LSB);
  w->offsets[SOURCE] += (uint32_t)low * w->strides[SOURCE];
  /* For planning, samples are windows that no other builds on, and that no view may join. Only the grid
   * goes into the descriptor. */
  w->kernel = reach ? 2 : 1;
  w->stride = 3;
}

static uint32_t put_samples(uint32_t *words, const axis *w, const view *v) {
  const uint32_t more = w->sampled ? put_grid(words, &v->samples[w->sampled - 1]) : alignpool__put_cells(words, w, v);
  return more | MORE(INTERPOLATE, true);
}

static refusal append_resize(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                             const alignpool_resizing *resizing) {
  const alignpool_build *build = &chain->build;
  view v;
  grid samples[2];
  SUPPORT(build->features.roi, "without roi, this build has no resize");
  SUPPORT(build->features.long_windows, "without long_windows, this build has no resize");
  REQUIRE(resizing->coordinates >= ALIGNPOOL_HALF_PIXEL && resizing->coordinates <= ALIGNPOOL_ALIGN_CORNERS,
          "coordinates must be ALIGNPOOL_HALF_PIXEL, ALIGNPOOL_ASYMMETRIC or ALIGNPOOL_ALIGN_CORNERS");
  REQUIRE((unsigned)resizing->mode <= ALIGNPOOL_NEAREST_HALF_DOWN, "the mode of the resize is unknown");
  TRY(begin_layer(&v, chain, input, output, &resizing->bounds, ALIGNPOOL_ROUNDING_RESCALE));
  for (int across = 0; across < 2; across++) {
    axis *w = &v.axes[across];
    int64_t step;
    alignpool__identity(w, across ? input->width : input->height);
    w->outputs = across ? output->width : output->height;
    SUPPORT(greater(w->size, w->outputs) <= power_of_two(build->limits.size_bits),
            "the input or output of a resize is larger than size_bits allows");
    TRY(find_step(&step, w->size, w->outputs, across ? resizing->scale_factor.x : resizing->scale_factor.y,
                  resizing->coordinates == ALIGNPOOL_ALIGN_CORNERS));
    if (w->outputs == w->size && (step == CELL || w->size == 1)) continue;
    set_grid(&samples[across], w, step, resizing);
    w->sampled = 1 + across;
  }
  v.codes.flags |= PLACED(AVERAGE, true);
  v.put_axis = put_samples;
  v.samples = samples;
  if (v.axes[0].kernel > 1 && v.axes[1].kernel > 1) {
    /* Both axes interpolate. The passes would round differently if they changed places, so there is no other view. */
    TRY(alignpool__check_view(&v));
    v.open = NOTHING;
  }
  return alignpool__append_view(&v);
}

alignpool_error alignpool_resize(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                                 const alignpool_resizing *resizing) {
  return alignpool__settle(chain, append_resize(chain, input, output, resizing));
}
