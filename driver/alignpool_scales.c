/* From scales, zero points and activations to the requantiser's fields. alignpool.host.factors states the rule. */
#include "alignpool_private.h"

#define MOST_STEPS 256 /* further from the zero point than any code */
#define RATIO_FRACTION ALIGNPOOL_SAME_SCALE_BITS
#define RATIO_ONE (1u << RATIO_FRACTION)

/* With `bits` fewer fraction bits, 1 or more. Ties go up. */
static uint32_t rounded(uint32_t value, int32_t bits) { return ((value >> (bits - 1)) + 1) / 2; }

/* The real bound 6 or 1 in output steps, as TFLite computes it: a float32 division, then ties away from zero. */
static int32_t steps(bool six, float scale) {
  const uint32_t bound = six ? UNIT_MANTISSA / 2 * 3 : UNIT_MANTISSA;
  const int32_t exponent = six ? exponent_of(6.0f) : exponent_of(1.0f);
  const int32_t fraction = MANTISSA_BITS - (bound >= mantissa_of(scale));
  const uint32_t mantissa = rounded(alignpool__quotient(bound, mantissa_of(scale), fraction + 1), 1);
  /* A result that would need a shift to the left is past every code in any case. */
  return (int32_t)rounded(mantissa, clamp(fraction + exponent_of(scale) - exponent, 1, 31));
}

static refusal put_bounds(descriptor *job, const alignpool_tensor *output, float scale,
                          const alignpool_bounds *bounds) {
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
  PUT(job, LOW, (uint8_t)clamp(output->zero_point - below, least, greatest));
  PUT(job, HIGH, (uint8_t)clamp(output->zero_point + above, least, greatest));
  return NULL;
}

/* Input scale / output scale, cut to RATIO_FRACTION bits. It is 1 for scales that count as the same, and 0 where it is
 * far out of range. */
static uint32_t scale_ratio(float input, float output) {
  const int32_t fraction = RATIO_FRACTION + exponent_of(input) - exponent_of(output);
  if (bits_of(input) == bits_of(output)) return RATIO_ONE;
  if (is_zero(input) || !within(fraction, 0, 31)) return 0;
  const uint32_t ratio = alignpool__quotient(mantissa_of(input), mantissa_of(output), fraction);
  /* One unit above 1 is within the tolerance only if nothing was cut off, which takes a power of two as divisor. */
  return ratio - (RATIO_ONE - 1) <= 1u + (mantissa_of(output) == UNIT_MANTISSA) ? RATIO_ONE : ratio;
}

/* Checks two tensors, lets the chain write the output, and makes a job with all that concerns their codes. */
refusal alignpool__requantise(alignpool_chain *chain, descriptor *job, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds,
                              alignpool_rounding rounding) {
  TRY(alignpool__check_tensor(chain, input, SOURCE));
  TRY(alignpool__check_tensor(chain, output, TARGET));
  REQUIRE(input->channels == output->channels && input->is_unsigned == output->is_unsigned,
          "tensors differ in channels or sign");
  const float scale = is_zero(output->scale) ? input->scale : output->scale;
  const uint32_t ratio = scale_ratio(input->scale, scale);
  REQUIRE(ratio >= RATIO_ONE / ALIGNPOOL_MAX_RATIO && ratio <= RATIO_ONE * ALIGNPOOL_MAX_RATIO,
          "the scales' ratio must be 1/" TEXT(ALIGNPOOL_MAX_RATIO) " to " TEXT(ALIGNPOOL_MAX_RATIO));
  alignpool__clear(job);
  if (rounding == ALIGNPOOL_ROUNDING_RESCALE || input->zero_point != output->zero_point || ratio != RATIO_ONE) {
    SUPPORT(chain->build.features.rescale, "this build lacks rescale");
    const uint32_t fine = rounded(ratio, RATIO_FRACTION - ALIGNPOOL_RESCALE_FRACTION);
    const bool coarse = fine >> ALIGNPOOL_RESCALE_BITS;
    PUT(job, RESCALE, coarse ? rounded(ratio, RATIO_FRACTION - ALIGNPOOL_COARSE_RESCALE_FRACTION) : fine);
    PUT(job, COARSE, coarse);
    rounding = ALIGNPOOL_ROUNDING_RESCALE;
  }
  PUT(job, ROUNDING, rounding);
  PUT(job, UNSIGNED, input->is_unsigned);
  PUT(job, INPUT_ZERO_POINT, (uint8_t)input->zero_point);
  PUT(job, OUTPUT_ZERO_POINT, (uint8_t)output->zero_point);
  return put_bounds(job, output, scale, bounds);
}
