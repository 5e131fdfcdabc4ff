/* Other ways to look at the same bytes, with the same result in a different time. See alignpool.host.views.
 * A function returns false or NULL where its view does not apply. */
#include "alignpool_planning.h"

#define LONGEST (1 << 30) /* of a tall image or a wide pixel, so that the arithmetic on it fits 32 bits */

/* The batch is one tall image, if the windows repeat from image to image. */
static bool stack(view *v) {
  axis *rows = &v->axes[0];
  const int32_t length = rows->size * rows->unit, items = v->items;
  if (rows->outputs == 1) rows->stride = length;
  if (rows->size == 1) rows->strides[SOURCE] = v->item_strides[SOURCE];
  if (rows->outputs == 1) rows->strides[TARGET] = v->item_strides[TARGET];
  if (rows->sampled || rows->outputs * rows->stride != length || rows->origin < 0 ||
      rows->strides[SOURCE] * (uint32_t)rows->size != v->item_strides[SOURCE] ||
      rows->strides[TARGET] * (uint32_t)rows->outputs != v->item_strides[TARGET] || length > LONGEST / items ||
      alignpool__last_cell(rows, rows->outputs - 1) >= rows->size)
    return false;
  rows->size *= items;
  rows->outputs *= items;
  v->items = 1;
  return true;
}

/* In a TURNED view, columns become rows. A row of the pass down lasts four cycles at least, which a narrow map cannot
 * fill. */
const view *alignpool__orient(view *room, const layer *l, const view *v, uint32_t orientation) {
  if (!orientation) return v;
  if ((orientation & STACKED && v->items < 2) || (orientation & TURNED && !l->may_turn[v->packed])) return NULL;
  COPY(room, v);
  if (orientation & TURNED) {
    COPY(&room->axes[0], &v->axes[1]);
    COPY(&room->axes[1], &v->axes[0]);
  }
  return !(orientation & STACKED) || stack(room) ? room : NULL;
}

/* At stride 1, a row is one wide pixel, and the next cell of every window is that pixel one column on. Windows that
 * hang over an edge stay as they are, in the parts after the first. */
static bool widen(view *v, int32_t index) {
  axis *columns = &v->axes[1];
  const int32_t kernel = columns->kernel, outputs = columns->outputs;
  int32_t start = greater(-columns->origin, 0);
  int32_t stop = lesser(columns->size - columns->origin - (kernel - 1) * columns->dilation, outputs);
  if (columns->stride != 1 || columns->unit != 1 || stop - start < 2) return false;
  if (index) {
    const int32_t edge = index + !start;
    if (edge == 1) stop = start, start = 0;
    else start = stop, stop = outputs;
    if (edge > 2 || start == stop) return false;
  }
  alignpool__cut(columns, start, stop);
  if (index) return true;
  v->channels *= columns->outputs;
  columns->strides[SOURCE] *= (uint32_t)columns->dilation;
  columns->size = kernel;
  columns->outputs = columns->dilation = 1;
  return true;
}

/* Whether each window is the `cells` cells after those of the one before. */
static bool tile_evenly(const axis *w, int32_t cells) {
  return w->kernel == cells && w->stride == cells && !w->origin && w->dilation == 1 && w->unit == 1 &&
         cells * w->outputs <= w->size;
}

/* A row of a plane is one pixel. If the view is `packed`, the packed mode reduces its pairs of bytes. */
static bool row_as_pixel(view *v) {
  axis *columns = &v->axes[1];
  if (v->channels != 1 || !tile_evenly(columns, 1 + v->packed)) return false;
  v->channels = columns->outputs;
  columns->strides[SOURCE] = columns->strides[TARGET] = 0;
  alignpool__identity(columns, 1);
  return true;
}

static bool is_identity(const axis *w) {
  return w->outputs == w->size && w->kernel == 1 && w->stride == 1 && w->unit == 1;
}

/* Where an output needs only its own cell, the tensor is a run of bytes: whole rows, whole tiles, and the rest. */
bool alignpool__flatten(view *v, const alignpool_build *build, int32_t index) {
  axis *rows = &v->axes[0], *columns = &v->axes[1];
  if (!is_identity(rows) || !is_identity(columns)) return false;
  const uint32_t row = (uint32_t)(columns->size * v->channels), image = (uint32_t)rows->size * row;
  const uint32_t pixel = build->features.lanes << build->limits.tile_bits;
  const uint32_t most_columns = ((ALIGNPOOL_FLAT_ROW_WORDS - 1u) >> build->limits.tile_bits) + 1;
  const uint32_t size = (uint32_t)v->items * image;
  uint32_t left = size, channels, width;
  for (;; left %= width * channels) {
    if (!left) return false;
    channels = left < pixel ? left : pixel;
    width = left / channels < most_columns ? left / channels : most_columns;
    if (!index--) break;
  }
  for (int side = SOURCE; side <= TARGET; side++) {
    if (rows->strides[side] != row || (v->items > 1 && v->item_strides[side] != image)) return false;
    rows->offsets[side] += size - left;
    rows->strides[side] = width * pixel;
    columns->strides[side] = pixel;
    v->item_strides[side] = 0;
  }
  rows->size = rows->outputs = (int32_t)(left / (width * channels));
  columns->size = columns->outputs = (int32_t)width;
  v->items = 1;
  v->channels = (int32_t)channels;
  return true;
}

/* One of the views that together stand for `v` in that shape, or NULL after the last. */
const view *alignpool__reshape(view *room, const layer *l, const view *v, reshaping shape, int32_t index) {
  if (shape == AS_IT_IS) return index ? NULL : v;
  const bool turned = shape == PACKED_TURNED || shape == WIDENED_TURNED;
  const axis *across = &v->axes[!turned];
  const uint32_t channels = (uint32_t)v->channels;
  const bool dense_rows = across->strides[SOURCE] == channels && across->strides[TARGET] == channels;
  if (!dense_rows || across->stride > 2 || across->size > LONGEST / v->channels) return NULL;
  if (!(turned ? alignpool__orient(room, l, v, TURNED) : COPY(room, v))) return NULL;
  bool applies;
  if (shape == FLATTENED) {
    applies = l->flatten && l->flatten(room, &l->chain->build, index);
  } else if (shape == WIDENED || shape == WIDENED_TURNED) {
    applies = widen(room, index);
  } else {
    room->packed = shape != ROWS_AS_PIXELS;
    applies = !index && l->chain->build.features.packed >= room->packed && row_as_pixel(room);
  }
  return applies ? room : NULL;
}
