/* From spatial scales to the factors of a box job, and to the areas that each level of a pyramid takes.
 * alignpool.host.factors states the rule. */
#include "alignpool_private.h"

#define MAX_FRACTION_BITS 30
#define QUOTIENT_BITS 53

/* The product of two floats, exactly: mantissa × 2^exponent, with a mantissa of 48 bits. */
typedef struct {
  uint64_t mantissa;
  int32_t exponent;
} product;

static product multiply(float first, float second) {
  const uint64_t mantissa = (uint64_t)mantissa_of(first) * mantissa_of(second);
  const bool full = mantissa >> 47;
  return (product){full ? mantissa : 2 * mantissa, exponent_of(first) + exponent_of(second) - !full};
}

/* The fraction bits that a coordinate needs after the shift-up for this scale's factor to fit its field. */
static int32_t least_fraction(float scale) {
  return ALIGNPOOL_BOX_FRACTION + greater(exponent_of(scale) + MANTISSA_BITS - 1, 0);
}

static bool is_spatial_scale(float scale) {
  return real_within(scale, (float)ALIGNPOOL_MIN_SPATIAL_SCALE, (float)ALIGNPOOL_MAX_SPATIAL_SCALE);
}

/* One shift-up for all levels, so that they agree on every box's area. */
refusal alignpool__find_shift(const alignpool_pyramid *pyramid, alignpool_pair fraction_bits, int32_t *shift) {
  REQUIRE(within(fraction_bits.y, 0, MAX_FRACTION_BITS) && within(fraction_bits.x, 0, MAX_FRACTION_BITS),
          "fraction_bits must be 0 to " TEXT(MAX_FRACTION_BITS));
  *shift = 0;
  for (int32_t level = 0; level < pyramid->levels; level++) {
    const alignpool_scale *scale = &pyramid->spatial_scales[level];
    REQUIRE(is_spatial_scale(scale->y) && is_spatial_scale(scale->x),
            "a spatial scale must be " TEXT(ALIGNPOOL_MIN_SPATIAL_SCALE) " to " TEXT(ALIGNPOOL_MAX_SPATIAL_SCALE));
    *shift = greater(*shift, least_fraction(scale->y) - fraction_bits.y);
    *shift = greater(*shift, least_fraction(scale->x) - fraction_bits.x);
  }
  return NULL;
}

/* For coordinates that have `fraction` bits after the shift-up. */
uint32_t alignpool__scale_field(float spatial_scale, int32_t fraction) {
  const int32_t left = exponent_of(spatial_scale) + ALIGNPOOL_SCALE_FRACTION + ALIGNPOOL_BOX_FRACTION - fraction;
  if (left >= 0) return mantissa_of(spatial_scale) << left;
  return ((mantissa_of(spatial_scale) >> lesser(-left - 1, MANTISSA_BITS)) + 1) / 2;
}

/* A map's cells for each pixel of the image. */
static product density(const alignpool_pyramid *pyramid, int32_t level) {
  return multiply(pyramid->spatial_scales[level].y, pyramid->spatial_scales[level].x);
}

/* dividend / divisor × 2^52, rounded to nearest. The quotient is from 1 to 2, and is never a tie. */
static uint64_t divide(uint64_t dividend, uint64_t divisor) {
  uint64_t quotient = 0;
  if (divisor == (uint64_t)1 << 47) return dividend << (QUOTIENT_BITS - 48); /* as in every usual pyramid */
  for (int bit = 0; bit <= QUOTIENT_BITS; bit++) {
    const bool fits = dividend >= divisor;
    quotient = 2 * quotient + fits;
    dividend = 2 * (fits ? dividend - divisor : dividend);
  }
  return (quotient + 1) / 2;
}

/* The area from which a box takes this level, where height and width together have `fraction` bits. */
uint64_t alignpool__least_area(const alignpool_pyramid *pyramid, int32_t level, int32_t fraction) {
  const product square = multiply(pyramid->canonical_size, pyramid->canonical_size), cells = density(pyramid, level);
  const bool doubled = square.mantissa < cells.mantissa;
  const uint64_t area = divide(doubled ? 2 * square.mantissa : square.mantissa, cells.mantissa);
  /* The lean is taken off with two more bits, which then round it to 53 bits as well. */
  const uint64_t leaning = 4 * area - ((4 * area - 1) >> ALIGNPOOL_LEVEL_LEAN_BITS) - 1;
  const uint64_t rounded = leaning + (leaning >> (QUOTIENT_BITS + 1) ? 2 : 1);
  const int32_t exponent = square.exponent - 2 * pyramid->canonical_level - cells.exponent - doubled;
  const int32_t field_fraction = fraction + ALIGNPOOL_AREA_FRACTION - 2 * ALIGNPOOL_BOX_FRACTION;
  const int32_t right = QUOTIENT_BITS + 1 - exponent - field_fraction;
  const uint64_t field = rounded >> clamp(right, 0, 63);
  return field < ALIGNPOOL_NO_AREA_LIMIT ? field : ALIGNPOOL_NO_AREA_LIMIT;
}

/* A number that grows with the level's density. Spatial scales are small enough for its exponent to fit. */
static int64_t rank(const alignpool_pyramid *pyramid, int32_t level) {
  const product cells = density(pyramid, level);
  return cells.exponent * ((int64_t)1 << 48) + (int64_t)cells.mantissa;
}

/* The level after `previous` (or -1) from fine to coarse, or -1 after the last. Of equals, only the first counts. */
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous) {
  const int64_t limit = previous < 0 ? INT64_MAX : rank(pyramid, previous);
  int64_t best = INT64_MIN;
  int32_t next = -1;
  for (int32_t level = 0; level < pyramid->levels; level++) {
    const int64_t own = level == previous ? limit : rank(pyramid, level);
    if (best < own && own < limit) best = own, next = level;
  }
  return next;
}
