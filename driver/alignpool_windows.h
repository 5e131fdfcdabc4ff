/* The windows of a pool along one axis, and the files that plan with them. */
#ifndef ALIGNPOOL_WINDOWS_H
#define ALIGNPOOL_WINDOWS_H

#include "alignpool_private.h"

/* Window i starts at origin + i × stride and takes `kernel` cells, `dilation` apart. Uneven bins count origin, stride
 * and kernel in 1 / `unit` of a cell, and take every cell that they touch. */
typedef struct {
  int32_t size, outputs, kernel, stride, origin, dilation, padding_after, unit;
} alignpool_windows;

static inline alignpool_windows identity(int32_t size) { return (alignpool_windows){size, size, 1, 1, 0, 1, 0, 1}; }

static inline int32_t first_cell(const alignpool_windows *w, int32_t index) {
  return floor_div(w->origin + index * w->stride, w->unit);
}

static inline int32_t most_cells(const alignpool_windows *w) { return ceil_div(w->kernel - 1, w->unit) + 1; }
static inline bool overlap(const alignpool_windows *w) {
  return w->outputs > 1 && (w->kernel > w->stride || w->unit > 1);
}

/* alignpool_windows.c */
alignpool_windows alignpool__bins(int32_t size, int32_t outputs);
bool alignpool__each_window_has_a_cell(const alignpool_windows *windows);
refusal alignpool__append_windows(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                  const alignpool_tensor *output, const alignpool_windows windows[2]);

/* alignpool_passes.c */
refusal alignpool__append_passes(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                 const alignpool_tensor *output, alignpool_windows windows[2],
                                 const alignpool_pool *pool);

#endif
