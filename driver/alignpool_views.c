/* Other ways to look at the same bytes, with the same result in a different time. See alignpool.host.views. */
#include "alignpool_planning.h"

#define LONGEST (1 << 30) /* of a tall image or a wide pixel, so that the arithmetic on it fits 32 bits */

/* The batch becomes one tall image, if the windows repeat from image to image and a job holds enough images. */
void alignpool__stack(view *v) {
  axis *rows = &v->axes[0];
  const int32_t size = rows->size, outputs = rows->outputs, length = size * rows->unit;
  const int32_t few = lesser(v->items, ALIGNPOOL_LEAST_STACK);
  const int32_t stride = outputs == 1 ? length : rows->stride;
  const uint32_t source = size == 1 ? v->item_strides[SOURCE] : rows->strides[SOURCE];
  const uint32_t target = outputs == 1 ? v->item_strides[TARGET] : rows->strides[TARGET];
  if (rows->unit > 1 && (few * outputs > ALIGNPOOL_MAX_UNEVEN_OUTPUTS || !v->chain->build.features.uneven_bins)) return;
  if (few * size > v->longest_stride || rows->sampled | rows->origin | (rows->dilation - 1) ||
      outputs * stride != length || rows->kernel > stride || length > LONGEST / v->items ||
      source * (uint32_t)size != v->item_strides[SOURCE] || target * (uint32_t)outputs != v->item_strides[TARGET])
    return;
  rows->size *= v->items;
  rows->outputs *= v->items;
  rows->stride = stride;
  rows->strides[SOURCE] = source;
  rows->strides[TARGET] = target;
  v->items = 1;
}

/* Columns become rows. A row of the pass down lasts four cycles at least, which a narrow map cannot fill.
 * There is only one way to do that. */
bool alignpool__turn(view *v, uint32_t way, int32_t index) {
  (void)way;
  uint32_t *words = (uint32_t *)v->axes;
  const size_t count = sizeof(axis) / sizeof *words;
  for (uint32_t *word = words; word < words + count; word++) {
    const uint32_t down = word[0];
    word[0] = word[count];
    word[count] = down;
  }
  return !index && (!v->packed || v->may_turn_packed);
}

/* At stride 1, a row is one wide pixel, and the next cell of every window is that pixel one column on. Windows that
 * hang over an edge stay as they are, in the parts after the first. */
static bool widen(view *v, int32_t index) {
  axis *columns = &v->axes[1];
  const int32_t outputs = columns->outputs;
  int32_t start = -columns->origin, stop = lesser(columns->size - columns->origin - reach_of(columns), outputs);
  if (columns->stride != 1 || start >= stop) return false;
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
  if (columns->kernel == 1) columns->strides[SOURCE] = columns->strides[TARGET] = 0;
  columns->size = columns->kernel;
  columns->outputs = columns->dilation = 1;
  return true;
}

/* A row of a plane is one pixel, whose pairs of bytes the packed mode reduces. */
static bool pack(view *v) {
  axis *columns = &v->axes[1];
  if (!v->chain->build.features.packed || (v->channels | columns->dilation) != 1 || columns->kernel != 2 ||
      columns->stride != 2 || columns->origin || 2 * columns->outputs > columns->size)
    return false;
  v->packed = true;
  v->channels = columns->outputs;
  columns->strides[SOURCE] = columns->strides[TARGET] = 0;
  alignpool__identity(columns, 1);
  return true;
}

static bool is_identity(const axis *w) { return w->outputs == w->size && (w->kernel | w->stride | w->unit) == 1; }

/* Where an output needs only its own cell, the tensor is a run of bytes: whole rows, whole tiles, and the rest. */
static bool flatten(view *v, int32_t index) {
  const alignpool_build *build = &v->chain->build;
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

/* Each shape needs rows with no gaps, and windows of whole cells. */
bool alignpool__reshape(view *v, uint32_t way, int32_t index) {
  const axis *columns = &v->axes[1];
  if (way >= PACKED_TURNED && !alignpool__turn(v, way, 0)) return false;
  if (columns->strides[SOURCE] != (uint32_t)v->channels || columns->strides[TARGET] != (uint32_t)v->channels ||
      columns->unit != 1 || columns->size > LONGEST / v->channels)
    return false;
  if (way == FLATTENED) return flatten(v, index);
  return way == WIDENED || way == WIDENED_TURNED ? widen(v, index) : !index && pack(v);
}
