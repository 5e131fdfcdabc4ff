/* A maximum as a chain of cheaper ones: 9 × 9 is 5 × 5 twice, and 5 × 5 slides without reading a pixel again.
 * See alignpool.host.passes. */
#include "alignpool_planning.h"

/* Long windows are shorter ones at every cell, and then windows of `most` of those, as far apart as leaves no gap.
 * `w` becomes the first or the `last` of the two. Returns false if it is not long, so that the last does nothing. */
static bool factor(axis *w, int32_t most, bool last) {
  /* On a map shorter than the dilation, some of the shorter windows would be empty. */
  if (w->outputs == 1 || w->kernel <= greater(w->stride, most) || w->kernel > ALIGNPOOL_MAX_LONG_WINDOW ||
      w->dilation > w->size || w->unit > 1 || most == 1) {
    if (last) alignpool__identity(w, w->outputs);
    return false;
  }
  const int32_t cells = w->kernel / most, kernel = w->kernel - (most - 1) * cells, spacing = cells * w->dilation;
  const int32_t reach = (most - 1) * spacing, last_start = start_of(w, w->outputs - 1);
  /* The fewest short windows that cover the map and leave none of the long ones empty. */
  const int32_t earliest = lesser(w->dilation - spacing, w->origin + reach);
  const int32_t latest = greater(greater(w->size - kernel * w->dilation, earliest) + spacing - 1, last_start);
  const int32_t first = greater(earliest, w->origin), between = lesser(latest, last_start + reach) - first + 1;
  if (last) {
    w->size = between;
    w->kernel = most;
    w->dilation = spacing;
    w->origin -= first;
  } else {
    w->outputs = between;
    w->kernel = kernel;
    w->stride = 1;
    w->origin = first;
  }
  return true;
}

/* Passes come off the end, so the first is what is left of the windows. */
static bool set_factors(view *v, uint32_t way, int32_t passes, int32_t index) {
  const int32_t taps = (int32_t)v->chain->build.features.taps;
  const int32_t most_across = way == FACTORS ? taps : lesser(taps, ALIGNPOOL_WIDE_PIXEL_KERNEL);
  for (int32_t peeled = passes - 1; peeled >= greater(index, 1); peeled--) {
    const bool down = factor(&v->axes[0], taps, peeled == index);
    if (!factor(&v->axes[1], most_across, peeled == index) && !down) return false;
  }
  return true;
}

/* A plane's window at stride 2 is two that are a cell shorter, if both are on the map: a wide pixel, then packed. */
static bool set_pairs(axis *columns, int32_t index) {
  const int32_t outputs = columns->outputs, origin = columns->origin;
  if (columns->kernel <= 2 || columns->stride != 2 || columns->dilation != 1 || origin + columns->kernel <= 1 ||
      origin + 2 * outputs > columns->size)
    return false;
  if (index) {
    alignpool__identity(columns, 2 * outputs);
    columns->outputs = outputs;
    columns->kernel = columns->stride = 2;
  } else {
    columns->outputs *= 2;
    columns->kernel--;
    columns->stride = 1;
  }
  return true;
}

/* Its `size` in the SOURCE, and its `outputs` in the TARGET. */
ALWAYS_INLINE uint32_t cells_in(const axis *w, int side) { return member(w, offsetof(axis, size), side); }

/* Puts one side of a pass into the scratch buffer that pass `writer` fills, and returns its bytes. */
static uint32_t use_scratch(view *v, int side, int32_t writer) {
  const alignpool_features *features = &v->chain->build.features;
  axis *rows = &v->axes[0], *columns = &v->axes[1];
  const uint32_t pixel = features->byte_addresses ? (uint32_t)v->channels : round_up(v->channels, features->lanes);
  const uint32_t row = saturated((uint64_t)pixel * cells_in(columns, side));
  const uint32_t image = saturated((uint64_t)row * cells_in(rows, side));
  rows->offsets[side] = v->pool->scratch[writer & 1];
  rows->strides[side] = row;
  columns->offsets[side] = 0;
  columns->strides[side] = pixel;
  v->item_strides[side] = image;
  return saturated((uint64_t)image * (uint32_t)v->items);
}

/* Results go to and fro between the scratch buffers, and only the last pass requantises. */
bool alignpool__pass(view *v, uint32_t way, int32_t index) {
  axis *rows = &v->axes[0], *columns = &v->axes[1];
  const int32_t passes = 2 + (int32_t)(way / FURTHER_PASS);
  way %= FURTHER_PASS;
  if (index == passes) return false;
  if (way < DOWN_THEN_ACROSS) {
    if (!set_factors(v, way, passes, index)) return false;
  } else {
    if (way == THEN_PAIRS ? (v->channels | columns->unit) != 1 || !set_pairs(columns, index)
                          : rows->outputs * ALIGNPOOL_LEAST_SHRINKAGE > rows->size)
      return false;
    if (index) alignpool__identity(rows, rows->outputs);
    else if (way == DOWN_THEN_ACROSS) alignpool__identity(columns, columns->size);
  }
  if (index) use_scratch(v, SOURCE, index - 1);
  if (index + 1 == passes) return true;
  v->scratch_bytes = use_scratch(v, TARGET, index);
  const uint32_t is_unsigned = IS_SET(&v->codes, UNSIGNED);
  v->codes = (codes){is_unsigned, is_unsigned ? PLACED(HIGH, 0xFF) : PLACED(LOW, 0x80) | PLACED(HIGH, 0x7F), 0};
  return true;
}
