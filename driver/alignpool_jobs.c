/* From a view that fits one job to its descriptor. See alignpool.host.planner. */
#include "alignpool_planning.h"

/* Windows that overlap slide if they fit the taps. An average that does not fit them has running sums instead, which
 * take two steps for each cell of the stride. */
uint32_t alignpool__method(const view *v) {
  const alignpool_features *features = &v->chain->build.features;
  uint32_t overlaps = 0, fit = 0, sums = 0, bit = SLIDES_DOWN;
  for (const axis *w = v->axes; w < v->axes + 2; w++, bit *= 2) {
    if (overlap(w) && features->taps > 1) overlaps |= bit;
    if (w->kernel - (w->unit == 1) <= ((int32_t)features->taps - 1) * w->unit) fit |= bit;
    if (2 * w->stride < w->kernel) sums |= bit;
  }
  if (v->packed) overlaps &= SLIDES_DOWN;
  if (fit == (SLIDES_DOWN | SLIDES_ACROSS) || !IS_SET(&v->codes, AVERAGE)) return overlaps & fit;
  return (overlaps & sums) * features->long_windows | LONG_AVERAGE;
}

/* Each strip starts its first window afresh, so it is kept two windows long. */
tiling alignpool__window_tiling(const view *v) {
  const alignpool_build *build = &v->chain->build;
  const axis *x = &v->axes[1];
  int32_t least = ALIGNPOOL_LEAST_TILE;
  if (x->outputs > 1 && 2 * least * x->kernel > x->stride << build->limits.line_bits)
    least = greater((x->stride << build->limits.line_bits) / (2 * x->kernel), 1);
  return alignpool__tiling(build, v->channels, x->outputs, least, v->packed);
}

/* For windows of whole cells. */
uint32_t alignpool__put_cells(uint32_t *words, const axis *w, const view *v) {
  (void)v;
  const uint32_t stride = (uint32_t)w->stride;
  const grid g = {.size = w->size,
                  .origin = (int32_t)((uint32_t)w->origin << ALIGNPOOL_ORIGIN_FRACTION),
                  .step = stride << ALIGNPOOL_STEP_FRACTION,
                  .step_high = stride >> (AXIS_WIDTH(STEP) - ALIGNPOOL_STEP_FRACTION),
                  .extent = (uint32_t)(w->kernel - 1) * CELL_EXTENT};
  return put_grid(words, &g);
}

static void put_extension(descriptor *job, uint32_t down, uint32_t across) {
  const uint32_t shared = MORE(LONG_BINS, 1) | MORE(INTERPOLATE, 1);
  PUT(job, KIND, ALIGNPOOL_KIND_EXTENDED_WINDOW);
  PUT(job, EXTENSION_Y_STEP_LOW, down); /* as far as its word goes */
  PUT(job, EXTENSION_Y_PADDING_HIGH, (down & ~shared) >> MORE_BIT(X_PADDING_HIGH));
  PUT(job, EXTENSION_X_STEP_LOW, across | (down & shared));
}

refusal alignpool__append_job(view *v) {
  const axis *y = &v->axes[0], *x = &v->axes[1];
  descriptor job;
  begin_job(&job, WORD_OF(NEXT), &v->codes); /* every word before it is assigned */
  const tiling tiles = alignpool__window_tiling(v);
  job.words[WORD_OF(TILE)] |= PLACED(PACKED, v->packed) | PLACED(TILE, tiles.tile) | PLACED(STRIP, tiles.strip);
  job.words[WORD_OF(ITEMS)] = PLACED(CHANNELS, v->channels) | PLACED(ITEMS, v->items);
  const uint32_t method = alignpool__method(v);
  job.words[WORD_OF(Y_SIZE)] = PLACED(Y_SLIDE, method & SLIDES_DOWN) | PLACED(Y_OUTPUTS, y->outputs);
  job.words[WORD_OF(X_SIZE)] = PLACED(X_SLIDE, !!(method & SLIDES_ACROSS)) | PLACED(X_OUTPUTS, x->outputs);
  const uint32_t down = v->put_axis(job.words, y, v);
  const uint32_t across = v->put_axis(job.words + WORD_OF(X_SIZE) - WORD_OF(Y_SIZE), x, v);
  for (int side = SOURCE; side <= TARGET; side++)
    put_tensor(&job, side, y->offsets[side] + x->offsets[side], x->strides[side], y->strides[side],
               v->item_strides[side]);
  if (down | across) put_extension(&job, down, across);
  return alignpool__append(v->chain, &job);
}
