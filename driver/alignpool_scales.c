/* From scales, zero points and activations to the requantiser's fields. alignpool.host.factors states the rule. */
#include <float.h>

#include "alignpool_private.h"

#define ONE_BITS (1u << (MANTISSA_BITS - 1)) /* the mantissa of a power of two */
#define EXPONENT_BIAS 150
#define MOST_STEPS 256

/* Two floats' ratio differs from any shorter number in the first 48 fraction bits, or not at all. */
#define RATIO_FRACTION 48
#define RATIO_ONE ((uint64_t)1 << RATIO_FRACTION)

/* The value is positive. */
real alignpool__real(float value) {
  const int32_t biased = (int32_t)(bits_of(value) / ONE_BITS);
  real parts = {bits_of(value) % ONE_BITS + (biased ? ONE_BITS : 0), greater(biased, 1) - EXPONENT_BIAS};
  for (; parts.mantissa < ONE_BITS; parts.exponent--) parts.mantissa *= 2;
  return parts;
}

/* floor(dividend / divisor × 2^fraction) by long division, a byte at a time. The divisor is at most 2^24. */
uint64_t alignpool__quotient(uint32_t dividend, uint32_t divisor, int32_t fraction) {
  uint64_t quotient = 0;
  for (int32_t bits = 0;; fraction -= bits) {
    const uint32_t digit = dividend / divisor;
    quotient = quotient * (1u << bits) + digit;
    if (!fraction) return quotient;
    bits = lesser(fraction, 8);
    dividend = (dividend - digit * divisor) << bits;
  }
}

/* A real bound in output steps, as TFLite computes it: a float32 division, then ties away from zero. */
static int32_t steps(float real_bound, float real_scale) {
  const real bound = alignpool__real(real_bound), scale = alignpool__real(real_scale);
  const int32_t fraction = MANTISSA_BITS - (bound.mantissa >= scale.mantissa);
  const uint32_t mantissa = (uint32_t)(alignpool__quotient(bound.mantissa, scale.mantissa, fraction + 1) + 1) / 2;
  const int32_t point = fraction + scale.exponent - bound.exponent; /* the mantissa's fraction bits */
  if (point > MANTISSA_BITS + 1) return 0;
  return point < 1 ? MOST_STEPS : lesser((int32_t)((mantissa >> (point - 1)) + 1) / 2, MOST_STEPS);
}

static refusal set_bounds(alignpool_job *job, const alignpool_tensor *output, float scale,
                          const alignpool_bounds *bounds) {
  const alignpool_activation activation = bounds ? bounds->activation : ALIGNPOOL_LINEAR;
  const int32_t zero = output->zero_point;
  int32_t least = output->is_unsigned ? 0 : -128, greatest = least + 255, high = greatest;
  int32_t low = activation == ALIGNPOOL_LINEAR ? least : zero;
  REQUIRE((unsigned)activation <= ALIGNPOOL_RELU_N1_TO_1, "the activation is unknown");
  if (activation > ALIGNPOOL_RELU) {
    REQUIRE(!is_zero(scale), "this activation has bounds in real units, so it needs a scale");
    high = zero + steps(activation == ALIGNPOOL_RELU6 ? 6.0f : 1.0f, scale);
    if (activation == ALIGNPOOL_RELU_N1_TO_1) low = 2 * zero - high;
  }
  if (bounds && bounds->clip) {
    REQUIRE(within(bounds->low, least, greatest) && within(bounds->high, bounds->low, greatest),
            "the clip's bounds must be codes of the output's type, low first");
    least = bounds->low;
    greatest = bounds->high;
  }
  job->low = (uint8_t)lesser(greater(low, least), greatest);
  job->high = (uint8_t)lesser(greater(high, least), greatest);
  return NULL;
}

/* Input scale / output scale, with RATIO_FRACTION bits. It is 0 where it is far out of range. */
static uint64_t scale_ratio(float input_scale, float output_scale) {
  if (is_zero(output_scale) || bits_of(input_scale) == bits_of(output_scale)) return RATIO_ONE;
  if (is_zero(input_scale) || bits_of(output_scale) > bits_of(FLT_MAX)) return 0;
  const real input = alignpool__real(input_scale), output = alignpool__real(output_scale);
  const int32_t fraction = RATIO_FRACTION + input.exponent - output.exponent;
  return within(fraction, 0, 62) ? alignpool__quotient(input.mantissa, output.mantissa, fraction) : 0;
}

/* Checks two tensors, lets the chain write the output, and sets all that concerns their codes. The job already has
 * its kind and rounding. */
refusal alignpool__requantise(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds) {
  const uint64_t tolerance = RATIO_ONE >> ALIGNPOOL_SAME_SCALE_BITS;
  TRY(alignpool__check_tensor(&chain->build, input));
  TRY(alignpool__claim(chain, output));
  REQUIRE(input->channels == output->channels, "the input and the output differ in channels");
  REQUIRE(input->is_unsigned == output->is_unsigned, "the input and the output must both be int8 or both uint8");
  REQUIRE(is_zero(input->scale) || bits_of(input->scale) <= bits_of(FLT_MAX), "a scale must be finite and positive");
  const uint64_t ratio = scale_ratio(input->scale, output->scale);
  REQUIRE(ratio >= RATIO_ONE / ALIGNPOOL_MAX_RATIO && ratio <= RATIO_ONE * ALIGNPOOL_MAX_RATIO,
          "input scale / output scale must be 1/" TEXT(ALIGNPOOL_MAX_RATIO) " to " TEXT(ALIGNPOOL_MAX_RATIO));
  const bool same_scale = ratio >= RATIO_ONE - tolerance && ratio <= RATIO_ONE + tolerance;
  job->rescale = job->coarse = 0;
  if (job->rounding == ALIGNPOOL_ROUNDING_RESCALE || input->zero_point != output->zero_point || !same_scale) {
    REQUIRE(job->rounding != ALIGNPOOL_ROUNDING_FLOOR,
            "FLOOR needs the output's scale and zero point to be the input's");
    SUPPORT(chain->build.features.rescale, "this build needs the output's scale and zero point to be the input's");
    const uint32_t fine = ((uint32_t)(ratio >> (RATIO_FRACTION - ALIGNPOOL_RESCALE_FRACTION - 1)) + 1) / 2;
    const uint32_t coarse = ((uint32_t)(ratio >> (RATIO_FRACTION - ALIGNPOOL_COARSE_RESCALE_FRACTION - 1)) + 1) / 2;
    job->rounding = ALIGNPOOL_ROUNDING_RESCALE;
    job->coarse = fine >> ALIGNPOOL_RESCALE_BITS;
    job->rescale = job->coarse ? coarse : fine;
  }
  job->is_unsigned = input->is_unsigned;
  job->input_zero_point = (uint8_t)input->zero_point;
  job->output_zero_point = (uint8_t)output->zero_point;
  return set_bounds(job, output, is_zero(output->scale) ? input->scale : output->scale, bounds);
}
