/* What the driver's files share.
 *
 * The driver is written for small processors. It has no floating-point arithmetic and no 64-bit division, each of
 * which would link kilobytes of helpers. It avoids copying structs, which a small C library does bytewise.
 * A call runs most of its code once, so its time is mostly that of fetching the code that it touches. */
#ifndef ALIGNPOOL_PRIVATE_H
#define ALIGNPOOL_PRIVATE_H

#include "alignpool.h"
#include "alignpool_numbers.h"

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

ALWAYS_INLINE int32_t words_of(const alignpool_build *build, int32_t channels) {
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

/* How cells become a code: the descriptor's words that hold ROUNDING, LOW and RESCALE. */
typedef struct {
  uint32_t flags, levels, factor;
} codes;

#define IS_SET(codes, flag) ((codes)->flags & PLACED(flag, 1))

/* Clears a job from an even word on, and gives it its codes. */
ALWAYS_INLINE void begin_job(descriptor *job, int first_word, const codes *how) {
  for (uint32_t *word = job->words + first_word; word < job->words + DESCRIPTOR_WORDS; word += 2) word[0] = word[1] = 0;
  job->words[WORD_OF(ROUNDING)] = how->flags;
  job->words[WORD_OF(LOW)] = how->levels;
  job->words[WORD_OF(RESCALE)] = how->factor;
}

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

ALWAYS_INLINE bool has_legal_sides(const alignpool_tensor *tensor) {
  return (((uint32_t)tensor->height - 1) | ((uint32_t)tensor->width - 1)) < MAX_SIDE;
}

#define STRIDE_TOO_LONG UNSUPPORTED "a pixel stride is too long"

/* Whether a descriptor takes these pixel strides, and these addresses and other strides. Each kind is ORed together. */
ALWAYS_INLINE refusal check_strides(const alignpool_chain *chain, uint32_t pixel_strides, uint32_t others) {
  const alignpool_build *build = &chain->build;
  REQUIRE(build->features.byte_addresses || !((pixel_strides | others) & (build->features.lanes - 1)),
          "an unaligned tensor needs byte_addresses");
  const bool fits = pixel_strides >> build->limits.pixel_stride_bits < build->features.lanes;
  return fits && pixel_strides <= chain->last_address ? NULL : STRIDE_TOO_LONG;
}

refusal alignpool__claim(alignpool_chain *chain, uint32_t address, uint32_t bytes, int side);
refusal alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *tensor, int side);

/* The items and channels of a layer that one job takes. Before the first, all is 0. */
typedef struct {
  int32_t first_item, items, first_channel, channels;
} share;

/* Goes through the channels, and then on to the next items. A layer without items has one share too. */
ALWAYS_INLINE bool next_share(const alignpool_build *build, share *part, int32_t items, int32_t channels) {
  part->first_channel += part->channels;
  if (part->first_channel == channels) {
    part->first_channel = 0;
    part->first_item += part->items;
    if (part->first_item == items) return false;
  }
  const uint32_t limit = 1u << build->limits.channel_bits;
  part->channels = (uint32_t)channels < limit ? channels : lesser(channels - part->first_channel, (int32_t)(limit / 2));
  part->items = lesser(items - part->first_item, power_of_two(build->limits.item_bits) - 1);
  return true;
}

/* alignpool_chain.c */
refusal alignpool__append(alignpool_chain *chain, descriptor *job);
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
refusal alignpool__requantise(const alignpool_build *build, codes *how, const alignpool_tensor *input,
                              const alignpool_tensor *output, const alignpool_bounds *bounds,
                              alignpool_rounding rounding);

/* alignpool_levels.c */
refusal alignpool__find_shift(const alignpool_pyramid *pyramid, alignpool_pair fraction_bits, int32_t *shift);
uint32_t alignpool__scale_field(float spatial_scale, int32_t fraction);
uint64_t alignpool__least_area(const alignpool_pyramid *pyramid, int32_t level, int32_t fraction);
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous);

#endif
