/* From scales, zero points and activations to the requantiser's fields. alignpool.host.factors states the rule. */
#include "alignpool_private.h"

#define STEP_BITS 8
#define MOST_STEPS (1 << STEP_BITS) /* further from the zero point than any code */
#define RATIO_FRACTION (ALIGNPOOL_RESCALE_FRACTION + 1) /* enough to round it */

/* With `bits` fewer fraction bits, 1 or more. Ties go up. */
static uint32_t rounded(uint32_t value, int32_t bits) { return ((value >> (bits - 1)) + 1) / 2; }

/* The real bound 6 or 1 in output steps, as TFLite computes it: a float32 division, then ties away from zero.
 * The division would round up to a tie from half an LSB below, so that much is added to the exact quotient. */
static int32_t steps(bool six, float scale) {
  const uint32_t divisor = mantissa_of(scale);
  uint32_t dividend = six ? mantissa_of(6.0f) : mantissa_of(1.0f);
  int32_t exponent = (six ? exponent_of(6.0f) : exponent_of(1.0f)) - exponent_of(scale);
  if (dividend < divisor) dividend *= 2, exponent--;
  if (exponent >= STEP_BITS) return MOST_STEPS;
  /* The quotient is now from 1 to 2. Without the 1, there is room for its fraction bits. */
  const uint32_t excess = ((dividend - divisor) << STEP_BITS) + (divisor >> (MANTISSA_BITS - STEP_BITS));
  return (int32_t)rounded(MOST_STEPS + excess / divisor, lesser(STEP_BITS - exponent, 31));
}

static refusal put_bounds(codes *how, const alignpool_tensor *output, float scale, const alignpool_bounds *bounds) {
  const alignpool_activation activation = bounds ? bounds->activation : ALIGNPOOL_LINEAR;
  int32_t least = least_code(output), greatest = least + 255, below = MOST_STEPS, above = MOST_STEPS;
  REQUIRE((unsigned)activation <= ALIGNPOOL_RELU_N1_TO_1, "unknown activation");
  if (activation > ALIGNPOOL_RELU) {
    REQUIRE(!is_zero(scale), "this activation needs a scale");
    below = above = steps(activation == ALIGNPOOL_RELU6, scale);
  }
  if (activation == ALIGNPOOL_RELU || activation == ALIGNPOOL_RELU6) below = 0;
  if (bounds && bounds->clip) {
    REQUIRE(least <= bounds->low && within(bounds->high, bounds->low, greatest), "a clip must be two codes, low first");
    least = bounds->low;
    greatest = bounds->high;
  }
  how->levels |= PLACED(LOW, (uint8_t)clamp(output->zero_point - below, least, greatest)) |
                 PLACED(HIGH, (uint8_t)clamp(output->zero_point + above, least, greatest));
  return NULL;
}

/* Whether their ratio is within 2^-23 of 1. Those are neighbouring floats, except that floats lie twice
 * as close below a power of two. */
ALWAYS_INLINE bool is_same_scale(float input, float output) {
  const int32_t apart = (int32_t)(bits_of(input) - bits_of(output));
  return within(apart, -1, 1) || (apart == -2 && mantissa_of(output) == UNIT_MANTISSA);
}

/* A factor of a power of two adds a constant to a float's bits. */
ALWAYS_INLINE bool has_legal_ratio(float input, float output) {
  const uint32_t most = bits_of(ALIGNPOOL_MAX_RATIO) - bits_of(1);
  return !is_zero(input) && bits_of(input) - bits_of(output) + most <= 2 * most;
}

/* All that concerns the codes of two tensors, which have been checked. */
refusal alignpool__requantise(const alignpool_build *build, codes *how, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds,
                              alignpool_rounding rounding) {
  REQUIRE(input->channels == output->channels && input->is_unsigned == output->is_unsigned,
          "tensors differ in channels or sign");
  const float scale = is_zero(output->scale) ? input->scale : output->scale;
  uint32_t ratio = 1u << RATIO_FRACTION;
  if (!is_same_scale(input->scale, scale)) {
    REQUIRE(has_legal_ratio(input->scale, scale),
            "the scales' ratio must be 1/" TEXT(ALIGNPOOL_MAX_RATIO) " to " TEXT(ALIGNPOOL_MAX_RATIO));
    const int32_t fraction = RATIO_FRACTION + exponent_of(input->scale) - exponent_of(scale);
    ratio = fixed_quotient(mantissa_of(input->scale), mantissa_of(scale), fraction);
    rounding = ALIGNPOOL_ROUNDING_RESCALE;
  }
  if (input->zero_point != output->zero_point) rounding = ALIGNPOOL_ROUNDING_RESCALE;
  how->factor = 0;
  if (rounding == ALIGNPOOL_ROUNDING_RESCALE) {
    SUPPORT(build->features.rescale, "this build lacks rescale");
    const uint32_t fine = rounded(ratio, RATIO_FRACTION - ALIGNPOOL_RESCALE_FRACTION);
    const bool coarse = fine >> ALIGNPOOL_RESCALE_BITS;
    const uint32_t factor = coarse ? rounded(ratio, RATIO_FRACTION - ALIGNPOOL_COARSE_RESCALE_FRACTION) : fine;
    how->factor = PLACED(RESCALE, factor) | PLACED(COARSE, coarse);
  }
  how->flags = PLACED(ROUNDING, rounding) | PLACED(UNSIGNED, input->is_unsigned);
  how->levels =
      PLACED(INPUT_ZERO_POINT, (uint8_t)input->zero_point) | PLACED(OUTPUT_ZERO_POINT, (uint8_t)output->zero_point);
  return put_bounds(how, output, scale, bounds);
}
