/* What the driver's files share.
 *
 * The driver is written for small processors. It has no floating-point arithmetic and no 64-bit division, each of
 * which would link kilobytes of helpers. It passes structs by pointer, since a small C library copies bytewise. */
#ifndef ALIGNPOOL_PRIVATE_H
#define ALIGNPOOL_PRIVATE_H

#include <stddef.h>

#include "alignpool.h"

#define MAX_SIDE 65536 /* keeps the arithmetic on windows within 32 bits */

/* A limit as a string, for a message. */
#define QUOTE(value) #value
#define TEXT(limit) QUOTE(limit)

/* NULL, or why an operator refuses: an `alignpool_error` as one byte, and then the message. */
typedef const char *refusal;

#define BAD_ARGUMENT "\1"
#define UNSUPPORTED "\2"
#define CHAIN_FULL "\3"

/* These return a refusal from the calling function. */
#define TRY(call)                  \
  do {                             \
    const refusal refused = (call); \
    if (refused) return refused;   \
  } while (0)
#define REQUIRE(condition, text) TRY((condition) ? NULL : BAD_ARGUMENT text)
#define SUPPORT(condition, text) TRY((condition) ? NULL : UNSUPPORTED text)

static inline int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
static inline bool within(int32_t value, int32_t low, int32_t high) { return low <= value && value <= high; }
static inline int32_t power_of_two(uint32_t bits) { return (int32_t)1 << bits; }

/* The divisor is positive. It is mostly 1, and a small processor takes some 30 cycles to divide. */
static inline int32_t floor_div(int32_t a, int32_t b) { return b <= 1 ? a : (a < 0 ? a - b + 1 : a) / b; }
static inline int32_t ceil_div(int32_t a, int32_t b) { return b <= 1 ? a : (a > 0 ? a + b - 1 : a) / b; }

static inline int32_t words_of(const alignpool_build *build, int32_t channels) {
  return (int32_t)(((uint32_t)channels + build->features.lanes - 1) / build->features.lanes);
}

static inline uint32_t bus_bytes(const alignpool_build *build) {
  return build->memory.bus_bytes ? build->memory.bus_bytes : build->features.lanes;
}

/* The greatest address that a descriptor can name. */
static inline uint32_t last_address(const alignpool_build *build) {
  return UINT32_MAX >> greater(32 - (int32_t)build->features.address_bits, 0);
}

/* alignpool_tensors.c */
refusal alignpool__check_tensor(const alignpool_build *build, const alignpool_tensor *tensor);
refusal alignpool__claim(alignpool_chain *chain, const alignpool_tensor *output);
void alignpool__bind(alignpool_job *job, const alignpool_tensor *input, const alignpool_tensor *output);

/* alignpool_chain.c. A checkpoint is what an operator must put back if it refuses. */
typedef struct {
  uint32_t count, first_written, last_written;
} checkpoint;

checkpoint alignpool__begin(const alignpool_chain *chain, alignpool_job *job);
refusal alignpool__append(alignpool_chain *chain, alignpool_job *job);
alignpool_error alignpool__settle(alignpool_chain *chain, const checkpoint *before, refusal refused);

/* alignpool_tiling.c */
void alignpool__choose_tiling(const alignpool_build *build, alignpool_job *job);

/* alignpool_scales.c. A positive float is mantissa × 2^exponent, and the top bit of the mantissa is set. */
#define MANTISSA_BITS 24

typedef struct {
  uint32_t mantissa;
  int32_t exponent;
} real;

/* Positive floats compare as their bits do. Negative ones and NaN have greater bits than any of them. */
static inline uint32_t bits_of(float value) {
  const union {
    float value;
    uint32_t bits;
  } both = {value};
  return both.bits;
}

static inline bool is_zero(float value) { return !(bits_of(value) << 1); }
static inline bool real_within(float value, float low, float high) {
  return bits_of(low) <= bits_of(value) && bits_of(value) <= bits_of(high);
}

real alignpool__real(float value);
uint64_t alignpool__quotient(uint32_t dividend, uint32_t divisor, int32_t fraction);
refusal alignpool__requantise(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds);

/* alignpool_levels.c */
refusal alignpool__set_shift(alignpool_job_boxes *fields, const alignpool_pyramid *pyramid, alignpool_pair fraction_bits);
void alignpool__set_scales(alignpool_job_boxes *fields, alignpool_scale scale, alignpool_pair fraction_bits);
uint64_t alignpool__least_area(const alignpool_pyramid *pyramid, int32_t level, int32_t fraction);
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous);

#endif
