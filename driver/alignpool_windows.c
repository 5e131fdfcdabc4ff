/* The windows along one axis, and their pieces, which are again such windows. See alignpool.host.windows. */
#include "alignpool_planning.h"

/* Each cell is a window. The axis keeps its place in memory. */
void alignpool__identity(axis *w, int32_t size) {
  w->size = w->outputs = size;
  w->kernel = w->stride = w->dilation = w->unit = 1;
  w->origin = w->padding_after = w->sampled = 0;
}

/* Keeps window `index` and those that share its cells, as undilated windows over those cells alone. Returns how many
 * such phases there are. */
int32_t alignpool__phase(axis *w, int32_t index) {
  if (w->dilation == 1) return 1;
  /* Windows whose numbers are this far `apart` start a multiple of the dilation apart, so they share their cells. */
  const int32_t dilation = w->dilation, common = gcd(dilation, w->stride), apart = dilation / common;
  const int32_t phases = lesser(apart, w->outputs);
  const int32_t start = start_of(w, index);
  const int32_t offset = (start % dilation + dilation) % dilation, cells = w->size - offset + dilation - 1;
  w->origin = (start - offset) / dilation;
  w->size = cells / dilation;
  w->padding_after = (cells + w->padding_after) / dilation - w->size;
  w->outputs = (w->outputs - index - 1) / apart + 1;
  w->stride /= common;
  w->dilation = 1;
  w->offsets[SOURCE] += (uint32_t)offset * w->strides[SOURCE];
  w->offsets[TARGET] += (uint32_t)index * w->strides[TARGET];
  w->strides[SOURCE] *= (uint32_t)dilation;
  w->strides[TARGET] *= (uint32_t)apart;
  return phases;
}

/* Keeps some outputs, with only the cells that they need. */
void alignpool__cut(axis *w, int32_t start, int32_t stop) {
  /* Uneven bins lie on the map, so these divisions round down. */
  const int32_t first = start_of(w, start) / w->unit, end = (start_of(w, stop - 1) + reach_of(w)) / w->unit + 1;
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
