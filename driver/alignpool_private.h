/* What the driver's files share. */
#ifndef ALIGNPOOL_PRIVATE_H
#define ALIGNPOOL_PRIVATE_H

#include <stddef.h>

#include "alignpool.h"

#define MAX_SIDE 65536 /* keeps the arithmetic on windows within 32 bits */

/* A limit as a string, for a message. */
#define QUOTE(value) #value
#define TEXT(limit) QUOTE(limit)

/* These return from the calling function, which has a `chain`. */
#define REFUSE_UNLESS(condition, error, text) \
  do {                                        \
    if (!(condition)) {                       \
      chain->problem = (text);                \
      return (error);                         \
    }                                         \
  } while (0)
#define REQUIRE(condition, text) REFUSE_UNLESS(condition, ALIGNPOOL_BAD_ARGUMENT, text)
#define SUPPORT(condition, text) REFUSE_UNLESS(condition, ALIGNPOOL_UNSUPPORTED, text)
#define TRY(call)                          \
  do {                                     \
    const alignpool_error failed = (call); \
    if (failed) return failed;             \
  } while (0)

static inline int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
static inline bool within(int32_t value, int32_t low, int32_t high) { return low <= value && value <= high; }
static inline int32_t floor_div(int32_t a, int32_t b) { return a / b - (a % b < 0); }
static inline int32_t ceil_div(int32_t a, int32_t b) { return a / b + (a % b > 0); }
static inline int32_t power_of_two(uint32_t bits) { return (int32_t)1 << bits; }

static inline int32_t words_of(const alignpool_build *build, int32_t channels) {
  return ceil_div(channels, (int32_t)build->features.lanes);
}

static inline uint32_t bus_bytes(const alignpool_build *build) {
  return build->memory.bus_bytes ? build->memory.bus_bytes : build->features.lanes;
}

/* The number of addresses that a descriptor can name. */
static inline uint64_t address_space(const alignpool_build *build) {
  return (uint64_t)1 << lesser((int32_t)build->features.address_bits, 32);
}

/* alignpool_chain.c */
alignpool_error alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *tensor);
alignpool_error alignpool__bind(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                const alignpool_tensor *output);
alignpool_error alignpool__append(alignpool_chain *chain, alignpool_job job);
alignpool_error alignpool__settle(alignpool_chain *chain, const alignpool_chain *before, alignpool_error error);

/* alignpool_scales.c */
alignpool_error alignpool__requantise(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                      const alignpool_tensor *output, const alignpool_bounds *bounds);
alignpool_error alignpool__scale_boxes(alignpool_chain *chain, alignpool_job_boxes *fields,
                                       const alignpool_pyramid *pyramid, int32_t level, alignpool_pair fraction_bits);
int32_t alignpool__next_level(const alignpool_pyramid *pyramid, int32_t previous);

/* alignpool_windows.c. Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart. Uneven bins
 * count origin, stride and kernel in 1 / `unit` of a cell, and take every cell that they touch. */
typedef struct {
  int32_t size, outputs, kernel, stride, origin, dilation, padding_after, unit;
} alignpool_windows;

static inline alignpool_windows identity(int32_t size) { return (alignpool_windows){size, size, 1, 1, 0, 1, 0, 1}; }

static inline int32_t first_cell(const alignpool_windows *w, int32_t index) {
  return floor_div(w->origin + index * w->stride, w->unit);
}

static inline int32_t most_cells(const alignpool_windows *w) { return (w->unit + w->kernel - 2) / w->unit + 1; }
static inline bool overlap(const alignpool_windows *w) {
  return w->outputs > 1 && (w->kernel > w->stride || w->unit > 1);
}

alignpool_windows alignpool__bins(int32_t size, int32_t outputs);
bool alignpool__each_window_has_a_cell(const alignpool_windows *windows);
alignpool_error alignpool__append_windows(alignpool_chain *chain, const alignpool_job *whole,
                                          const alignpool_windows *rows, const alignpool_windows *columns);

/* alignpool_passes.c */
alignpool_error alignpool__append_passes(alignpool_chain *chain, alignpool_job job, alignpool_tensor input,
                                         const alignpool_tensor *output, const alignpool_windows windows[2],
                                         const alignpool_pool *pool);

#endif
