/* From real scales to the block's factors. The driver's floating-point arithmetic is all here: a few dozen operations a
 * layer, and no call into libm. Every comparison is written so that NaN fails it. */
#include <float.h>

#include "alignpool_private.h"

#define MAX_FRACTION_BITS 30

static double times_power_of_two(double value, int32_t exponent) {
  for (; exponent > 0; exponent--) value *= 2;
  for (; exponent < 0; exponent++) value /= 2;
  return value;
}

static uint64_t to_fixed(double value, int32_t fraction) {
  return (uint64_t)(times_power_of_two(value, fraction) + 0.5);
}

/* A positive real bound in output steps, as TFLite computes it: a float32 division, then ties away from zero. */
static int32_t steps(float bound, float scale) {
  const float quotient = bound / scale;
  return quotient < 256 ? (int32_t)to_fixed(quotient, 0) : 256;
}

static alignpool_error set_bounds(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *output,
                                  float scale, const alignpool_bounds *bounds) {
  const alignpool_activation activation = bounds ? bounds->activation : ALIGNPOOL_LINEAR;
  const int32_t zero = output->zero_point;
  int32_t least = output->is_unsigned ? 0 : -128, greatest = least + 255, low = least, high = greatest;
  REQUIRE((unsigned)activation <= ALIGNPOOL_RELU_N1_TO_1, "the activation is unknown");
  REQUIRE(activation <= ALIGNPOOL_RELU || scale > 0, "this activation has bounds in real units, so it needs a scale");
  if (activation != ALIGNPOOL_LINEAR) low = activation == ALIGNPOOL_RELU_N1_TO_1 ? zero - steps(1, scale) : zero;
  if (activation > ALIGNPOOL_RELU) high = zero + steps(activation == ALIGNPOOL_RELU6 ? 6 : 1, scale);
  if (bounds && bounds->clip) {
    REQUIRE(within(bounds->low, least, greatest) && within(bounds->high, bounds->low, greatest),
            "the clip's bounds must be codes of the output's type, low first");
    least = bounds->low;
    greatest = bounds->high;
  }
  job->low = (uint8_t)lesser(greater(low, least), greatest);
  job->high = (uint8_t)lesser(greater(high, least), greatest);
  return ALIGNPOOL_OK;
}

/* Checks two tensors, and sets all that concerns their codes. The job already has its kind and rounding. */
alignpool_error alignpool__requantise(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                      const alignpool_tensor *output, const alignpool_bounds *bounds) {
  TRY(alignpool__check_tensor(chain, input));
  TRY(alignpool__check_tensor(chain, output));
  REQUIRE(input->channels == output->channels, "the input and the output differ in channels");
  REQUIRE(input->is_unsigned == output->is_unsigned, "the input and the output must both be int8 or both uint8");
  REQUIRE((unsigned)job->rounding < ALIGNPOOL_ROUNDING_RESCALE, "rounding must be HALF_AWAY, HALF_EVEN or FLOOR");
  REQUIRE(input->scale >= 0 && input->scale <= FLT_MAX && output->scale >= 0, "a scale must be finite and positive");
  const double ratio = output->scale > 0 ? (double)input->scale / (double)output->scale : 1;
  REQUIRE(ratio >= 1.0 / ALIGNPOOL_MAX_RATIO && ratio <= ALIGNPOOL_MAX_RATIO,
          "input scale / output scale must be 1/" TEXT(ALIGNPOOL_MAX_RATIO) " to " TEXT(ALIGNPOOL_MAX_RATIO));
  const bool same_scale = ratio - 1 <= ALIGNPOOL_SAME_SCALE && 1 - ratio <= ALIGNPOOL_SAME_SCALE;
  if (job->kind == ALIGNPOOL_KIND_ROI_ALIGN || input->zero_point != output->zero_point || !same_scale) {
    REQUIRE(job->rounding != ALIGNPOOL_ROUNDING_FLOOR,
            "FLOOR needs the output's scale and zero point to be the input's");
    SUPPORT(chain->build.features.rescale, "this build needs the output's scale and zero point to be the input's");
    job->rounding = ALIGNPOOL_ROUNDING_RESCALE;
    job->coarse = to_fixed(ratio, ALIGNPOOL_RESCALE_FRACTION) >> ALIGNPOOL_RESCALE_BITS;
    job->rescale =
        (uint32_t)to_fixed(ratio, job->coarse ? ALIGNPOOL_COARSE_RESCALE_FRACTION : ALIGNPOOL_RESCALE_FRACTION);
  }
  job->is_unsigned = input->is_unsigned;
  job->input_zero_point = (uint8_t)input->zero_point;
  job->output_zero_point = (uint8_t)output->zero_point;
  return set_bounds(chain, job, output, output->scale > 0 ? output->scale : input->scale, bounds);
}

/* The fraction bits that a coordinate needs after the shift-up for this scale's factor to fit its field. */
static int32_t least_fraction(float scale) {
  int32_t bits = ALIGNPOOL_BOX_FRACTION;
  for (; scale >= 2; scale /= 2) bits++;
  return bits;
}

static uint32_t scale_field(float scale, int32_t fraction) {
  return (uint32_t)to_fixed(scale, ALIGNPOOL_SCALE_FRACTION + ALIGNPOOL_BOX_FRACTION - fraction);
}

static bool is_spatial_scale(float scale) {
  return scale >= (float)ALIGNPOOL_MIN_SPATIAL_SCALE && scale <= ALIGNPOOL_MAX_SPATIAL_SCALE;
}

static double density(alignpool_scale scale) { return (double)scale.y * (double)scale.x; }

/* The area from which a box takes a map of this density, where height and width together have `fraction` bits. */
static uint64_t least_area(const alignpool_pyramid *pyramid, double cells_per_pixel, int32_t fraction) {
  const double side = times_power_of_two(pyramid->canonical_size, -pyramid->canonical_level);
  const double area = times_power_of_two(side * side / cells_per_pixel * (1 - ALIGNPOOL_LEVEL_LEAN),
                                         fraction + ALIGNPOOL_AREA_FRACTION - 2 * ALIGNPOOL_BOX_FRACTION);
  return area < (double)ALIGNPOOL_NO_AREA_LIMIT ? (uint64_t)area : ALIGNPOOL_NO_AREA_LIMIT;
}

static alignpool_error set_areas(alignpool_chain *chain, alignpool_job_boxes *fields, const alignpool_pyramid *pyramid,
                                 int32_t level, int32_t fraction) {
  const float size = pyramid->canonical_size;
  REQUIRE(size * ALIGNPOOL_MAX_COORDINATE >= 1 && size <= ALIGNPOOL_MAX_COORDINATE &&
              within(pyramid->canonical_level, -ALIGNPOOL_MAX_CANONICAL_LEVEL, ALIGNPOOL_MAX_CANONICAL_LEVEL),
          "canonical_size must be above 0 and at most " TEXT(ALIGNPOOL_MAX_COORDINATE)
          ", and canonical_level within " TEXT(ALIGNPOOL_MAX_CANONICAL_LEVEL) " of 0");
  const double own = density(pyramid->spatial_scales[level]);
  double coarser = 0;
  for (int32_t other = 0; other < pyramid->levels; other++) {
    const double rival = density(pyramid->spatial_scales[other]);
    if (rival > own) fields->least_area = least_area(pyramid, own, fraction);
    if (rival < own && rival > coarser) coarser = rival;
  }
  fields->area_limit = coarser > 0 ? least_area(pyramid, coarser, fraction) : ALIGNPOOL_NO_AREA_LIMIT;
  return ALIGNPOOL_OK;
}

/* Sets the shift-up, the spatial factors and, if `levelled`, the areas that one map of a pyramid takes. */
alignpool_error alignpool__scale_boxes(alignpool_chain *chain, alignpool_job_boxes *fields,
                                       const alignpool_pyramid *pyramid, int32_t level, alignpool_pair fraction_bits) {
  REQUIRE(within(fraction_bits.y, 0, MAX_FRACTION_BITS) && within(fraction_bits.x, 0, MAX_FRACTION_BITS),
          "fraction_bits must be 0 to " TEXT(MAX_FRACTION_BITS));
  int32_t shift = 0; /* one for all levels, so that they agree on every box's area */
  for (int32_t other = 0; other < pyramid->levels; other++) {
    const alignpool_scale scale = pyramid->spatial_scales[other];
    REQUIRE(is_spatial_scale(scale.y) && is_spatial_scale(scale.x),
            "a spatial scale must be " TEXT(ALIGNPOOL_MIN_SPATIAL_SCALE) " to " TEXT(ALIGNPOOL_MAX_SPATIAL_SCALE));
    shift =
        greater(shift, greater(least_fraction(scale.y) - fraction_bits.y, least_fraction(scale.x) - fraction_bits.x));
  }
  fields->shift = (uint32_t)shift;
  fields->y_scale = scale_field(pyramid->spatial_scales[level].y, fraction_bits.y + shift);
  fields->x_scale = scale_field(pyramid->spatial_scales[level].x, fraction_bits.x + shift);
  if (!fields->levelled) return ALIGNPOOL_OK;
  return set_areas(chain, fields, pyramid, level, fraction_bits.y + fraction_bits.x + 2 * shift);
}

/* The level after `previous` (or -1) from fine to coarse, or -1 after the last. Of equal scales only the first counts.
 */
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous) {
  const alignpool_scale *scales = pyramid->spatial_scales;
  int32_t next = -1;
  for (int32_t level = 0; level < pyramid->levels; level++) {
    const bool remains = previous < 0 || density(scales[level]) < density(scales[previous]);
    if (remains && (next < 0 || density(scales[level]) > density(scales[next]))) next = level;
  }
  return next;
}
