/* The windows along one axis, and their pieces, which are again such windows. See alignpool.host.windows. */
#include "alignpool_planning.h"

static int32_t gcd(int32_t a, int32_t b) {
  while (a > 1) {
    const int32_t rest = b % a;
    b = a;
    a = rest;
  }
  return a ? 1 : b;
}

/* Each cell is a window. The axis keeps its place in memory. */
void alignpool__identity(axis *w, int32_t size) {
  w->size = w->outputs = size;
  w->kernel = w->stride = w->dilation = w->unit = 1;
  w->origin = w->padding_after = w->sampled = 0;
}

/* From an identity to an adaptive pool's bins. */
void alignpool__bins(axis *w, int32_t outputs) {
  const int32_t common = gcd(w->size, outputs);
  w->outputs = outputs;
  w->kernel = w->stride = w->size / common;
  w->unit = outputs / common;
}

int32_t alignpool__first_cell(const axis *w, int32_t index) {
  return floor_div(w->origin + index * w->stride, w->unit);
}

int32_t alignpool__last_cell(const axis *w, int32_t index) {
  return floor_div(w->origin + index * w->stride + (w->kernel - 1) * w->dilation, w->unit);
}

/* Windows whose numbers differ by this start a multiple of the dilation apart, so they share their cells. */
int32_t alignpool__period(const axis *w) { return w->dilation == 1 ? 1 : w->dilation / gcd(w->dilation, w->stride); }

/* Window `index` and those that share its cells, as undilated windows over those cells alone. */
const axis *alignpool__phase(axis *room, const axis *windows, int32_t index) {
  if (windows->dilation == 1) return windows;
  axis *w = COPY(room, windows);
  const int32_t apart = alignpool__period(w), dilation = w->dilation;
  const int32_t start = w->origin + index * w->stride;
  const int32_t offset = (start % dilation + dilation) % dilation, cells = w->size - offset + dilation - 1;
  w->origin = (start - offset) / dilation;
  w->size = cells / dilation;
  w->padding_after = (cells + w->padding_after) / dilation - w->size;
  w->outputs = (w->outputs - index - 1) / apart + 1;
  w->stride /= dilation / apart;
  w->dilation = 1;
  w->offsets[SOURCE] += (uint32_t)offset * w->strides[SOURCE];
  w->offsets[TARGET] += (uint32_t)index * w->strides[TARGET];
  w->strides[SOURCE] *= (uint32_t)dilation;
  w->strides[TARGET] *= (uint32_t)apart;
  return w;
}

/* Keeps some outputs, with only the cells that they need. */
void alignpool__cut(axis *w, int32_t start, int32_t stop) {
  const int32_t first = alignpool__first_cell(w, start), end = alignpool__last_cell(w, stop - 1) + 1;
  const int32_t low = greater(first, 0), high = lesser(end, w->size);
  w->offsets[SOURCE] += (uint32_t)low * w->strides[SOURCE];
  w->offsets[TARGET] += (uint32_t)start * w->strides[TARGET];
  w->size = high - low;
  w->outputs = stop - start;
  w->origin += start * w->stride - low * w->unit;
  w->padding_after = lesser(w->padding_after, end - high);
  if (w->outputs == 1) { /* a lone bin is a plain window, and needs no stride */
    if (w->unit > 1) w->kernel = end - first;
    w->origin = first - low;
    w->stride = w->unit = 1;
  }
}

/* The most cells that count in any of these undilated windows. */
int32_t alignpool__most_covered(const axis *w, bool count_padding) {
  if (w->unit > 1) return most_cells(w);
  const int32_t low = first_counted(w, count_padding), high = w->size + w->padding_after;
  int32_t most = 0;
  /* Windows grow until one starts on a cell that counts, and then only shrink. */
  for (int32_t first = w->origin, left = w->outputs; left--; first += w->stride) {
    most = greater(most, lesser(first + w->kernel, high) - greater(first, low));
    if (first >= low) break;
  }
  return most;
}
