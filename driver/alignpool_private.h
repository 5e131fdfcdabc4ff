/* What the driver's files share.
 *
 * The driver is written for small processors. It has no floating-point arithmetic and no 64-bit division, each of
 * which would link kilobytes of helpers. It avoids copying structs, which a small C library does bytewise. */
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
    const refusal cause = (call);  \
    if (cause) return cause;       \
  } while (0)
#define REQUIRE(condition, text) TRY((condition) ? NULL : BAD_ARGUMENT text)
#define SUPPORT(condition, text) TRY((condition) ? NULL : UNSUPPORTED text)

static inline int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t clamp(int32_t value, int32_t low, int32_t high) { return lesser(greater(value, low), high); }
static inline bool within(int32_t value, int32_t low, int32_t high) { return low <= value && value <= high; }
static inline int32_t power_of_two(uint32_t bits) { return (int32_t)1 << bits; }

/* alignpool_numbers.c. Divisors are positive. */
#define ceil_div alignpool__ceil_div
#define multiply_add alignpool__multiply_add
int32_t ceil_div(int32_t a, int32_t b);
uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c);
uint32_t alignpool__quotient(uint32_t dividend, uint32_t divisor, int32_t fraction);

static inline int32_t floor_div(int32_t a, int32_t b) { return -ceil_div(-a, b); }

/* Like memcpy, for structs of 32-bit members. */
#define COPY(target, source) alignpool__copy((uint32_t *)(target), (const uint32_t *)(source), sizeof *(target) / 4)
void *alignpool__copy(uint32_t *target, const uint32_t *source, size_t words);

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

static inline int32_t words_of(const alignpool_build *build, int32_t channels) {
  return ceil_div(channels, (int32_t)build->features.lanes);
}

static inline uint32_t bus_bytes(const alignpool_build *build) {
  return build->memory.bus_bytes ? build->memory.bus_bytes : build->features.lanes;
}

/* A descriptor, in the processor's byte order. PUT sets a field that is still 0 to a value that fits. */
#define DESCRIPTOR_WORDS (ALIGNPOOL_DESCRIPTOR_BYTES / 4)

typedef struct {
  uint32_t words[DESCRIPTOR_WORDS];
} descriptor;

#define WORD_OF(field) (ALIGNPOOL_JOB_##field##_BIT / 32)
#define PLACED(field, value) ((uint32_t)(value) << ALIGNPOOL_JOB_##field##_BIT % 32)
#define PUT(job, field, value) ((job)->words[WORD_OF(field)] |= PLACED(field, value))
#define IS_SET(job, flag) ((job)->words[WORD_OF(flag)] & PLACED(flag, 1))

enum { SOURCE, TARGET };

static inline void put_tensor(descriptor *job, int side, uint32_t address, uint32_t pixel_stride, uint32_t row_stride,
                              uint32_t item_stride) {
  uint32_t *words = job->words + side * (WORD_OF(TARGET_ADDRESS) - WORD_OF(SOURCE_ADDRESS));
  words[WORD_OF(SOURCE_ADDRESS)] = address;
  words[WORD_OF(SOURCE_PIXEL_STRIDE)] = pixel_stride;
  words[WORD_OF(SOURCE_ROW_STRIDE)] = row_stride;
  words[WORD_OF(SOURCE_ITEM_STRIDE)] = item_stride;
}

/* alignpool_tensors.c */
static inline int32_t least_code(const alignpool_tensor *tensor) { return 128 * tensor->is_unsigned - 128; }
static inline bool is_code(const alignpool_tensor *tensor, int32_t value) {
  return (uint32_t)value - (uint32_t)least_code(tensor) < 256;
}

static inline bool is_reachable(const alignpool_chain *chain, uint32_t address, uint32_t bytes) {
  return address <= chain->last_address && bytes - 1 <= chain->last_address - address;
}

refusal alignpool__claim(alignpool_chain *chain, uint32_t address, uint32_t bytes, int side);
refusal alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *tensor, int side);
refusal alignpool__check_strides(const alignpool_chain *chain, uint32_t pixel_strides, uint32_t others);

/* alignpool_chain.c. The items and channels of a layer that one job takes. Before the first, all is 0. */
typedef struct {
  int32_t first_item, items, first_channel, channels;
} share;

static inline int32_t most_channels(const alignpool_build *build, int32_t channels) {
  const int32_t limit = power_of_two(build->limits.channel_bits);
  return channels < limit ? channels : limit / 2;
}

void alignpool__clear(descriptor *job);
bool alignpool__next_share(const alignpool_build *build, share *part, int32_t items, int32_t channels);
refusal alignpool__append(alignpool_chain *chain, descriptor *job, const share *part);
alignpool_error alignpool__settle(alignpool_chain *chain, refusal refused);

/* alignpool_tiling.c */
typedef struct {
  int32_t tile, strip;
} tiling;

tiling alignpool__tiling(const alignpool_build *build, int32_t channels, int32_t columns, int32_t least,
                         int32_t packed);
tiling alignpool__cached_tiling(const alignpool_build *build, int32_t channels, alignpool_pair bins,
                                bool max_of_samples);

/* alignpool_scales.c */
refusal alignpool__requantise(alignpool_chain *chain, descriptor *job, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds,
                              alignpool_rounding rounding);

/* alignpool_levels.c */
refusal alignpool__find_shift(const alignpool_pyramid *pyramid, alignpool_pair fraction_bits, int32_t *shift);
uint32_t alignpool__scale_field(float spatial_scale, int32_t fraction);
uint64_t alignpool__least_area(const alignpool_pyramid *pyramid, int32_t level, int32_t fraction);
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous);

#endif
