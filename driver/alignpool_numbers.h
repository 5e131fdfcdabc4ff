/* Arithmetic that the driver's files share. */
#ifndef ALIGNPOOL_NUMBERS_H
#define ALIGNPOOL_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* At -Os, GCC would call some small helpers, though a call and its saved registers take more bytes than they do. */
#ifdef __GNUC__
#define ALWAYS_INLINE static inline __attribute__((always_inline))
typedef uint32_t __attribute__((may_alias)) any_word;
#else
#define ALWAYS_INLINE static inline
typedef uint32_t any_word;
#endif

ALWAYS_INLINE int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
ALWAYS_INLINE int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
ALWAYS_INLINE int32_t clamp(int32_t value, int32_t low, int32_t high) { return lesser(greater(value, low), high); }
ALWAYS_INLINE bool within(int32_t value, int32_t low, int32_t high) { return low <= value && value <= high; }
ALWAYS_INLINE int32_t power_of_two(uint32_t bits) { return (int32_t)1 << bits; }

/* The dividend is not negative, and the divisor is positive. */
ALWAYS_INLINE int32_t ceil_div(int32_t a, int32_t b) {
  return (int32_t)(((uint32_t)a + (uint32_t)b - 1) / (uint32_t)b);
}

ALWAYS_INLINE int32_t gcd(int32_t a, int32_t b) {
  for (int32_t rest; (rest = b % a); a = rest) b = a;
  return a;
}

/* The unit is a power of two. */
ALWAYS_INLINE uint32_t round_up(int32_t bytes, uint32_t unit) { return ((uint32_t)bytes + unit - 1) & ~(unit - 1); }

ALWAYS_INLINE uint32_t saturated(uint64_t value) { return value >> 32 ? UINT32_MAX : (uint32_t)value; }

/* The low 32 bits of floor(dividend / divisor × 2^fraction), a byte at a time. The dividend is below 2^24, and the
 * divisor at most that, so the remainder fits 32 bits even where its two terms wrap around. */
ALWAYS_INLINE uint32_t fixed_quotient(uint32_t dividend, uint32_t divisor, int32_t fraction) {
  uint32_t quotient = 0;
  for (int32_t bits = fraction & 7; fraction >= 0; fraction -= 8, bits = 8) {
    dividend <<= bits;
    quotient <<= bits;
    quotient += (dividend - quotient * divisor) / divisor;
  }
  return quotient;
}

/* a × b + c, or UINT32_MAX if that is less. */
#define multiply_add alignpool__multiply_add
uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c);

/* In a run of 32-bit members of a struct, the one that is `index` places after the one at `offset`. */
ALWAYS_INLINE uint32_t member(const void *whole, size_t offset, int index) {
  return *(const uint32_t *)((const char *)whole + (int)offset + index * (int)sizeof(uint32_t));
}

/* Like memcpy, for structs that are aligned to 32 bits. */
#define COPY(target, source) alignpool__copy((any_word *)(target), (const any_word *)(source), sizeof *(target))
void alignpool__copy(any_word *target, const any_word *source, size_t bytes);

/* Positive floats compare as their bits do. Negative ones and NaN have greater bits than any of them. */
static inline uint32_t bits_of(float value) {
  const union {
    float value;
    uint32_t bits;
  } both = {value};
  return both.bits;
}

static inline bool is_zero(float value) { return !bits_of(value); }
static inline bool real_within(float value, float low, float high) {
  return bits_of(value) - bits_of(low) <= bits_of(high) - bits_of(low);
}

/* A positive, normal float is mantissa × 2^exponent. The mantissa has 24 bits, of which the first is set. */
#define MANTISSA_BITS 24
#define UNIT_MANTISSA (1u << (MANTISSA_BITS - 1))

static inline uint32_t mantissa_of(float value) { return bits_of(value) % UNIT_MANTISSA + UNIT_MANTISSA; }
static inline int32_t exponent_of(float value) { return (int32_t)(bits_of(value) / UNIT_MANTISSA) - 150; }

#endif
