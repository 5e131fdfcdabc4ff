/* From a pool's or a resize's tensors to its first view. */
#include "alignpool_planning.h"

static void place(view *v, int side, const alignpool_tensor *tensor) {
  v->axes[0].offsets[side] = tensor->address;
  v->axes[0].strides[side] = tensor->row_stride;
  v->axes[1].offsets[side] = 0;
  v->axes[1].strides[side] = tensor->pixel_stride;
  v->item_strides[side] = tensor->image_stride;
}

/* Checks the tensors. The layer then takes a maximum, and each cell of the view is a window. */
refusal alignpool__begin_layer(layer *l, view *v, alignpool_chain *chain, const alignpool_tensor *input,
                               const alignpool_tensor *output, const alignpool_bounds *bounds,
                               alignpool_rounding rounding) {
  const alignpool_build *build = &chain->build;
  REQUIRE(input->images == output->images, "tensors differ in images");
  TRY(alignpool__requantise(chain, &l->codes, input, output, bounds, rounding));
  l->chain = chain;
  l->flatten = NULL;
  l->refine = NULL;
  l->samples = NULL;
  l->average = l->count_padding = false;
  l->may_turn[false] = l->may_turn[true] = true;
  l->taps = (int32_t)build->features.taps;
  l->max_size = power_of_two(build->limits.size_bits);
  l->chunk_bytes = lesser((int32_t)bus_bytes(build), (int32_t)build->features.lanes);
  l->longest_window = l->longest_stride =
      build->features.long_windows ? l->max_size : lesser(l->max_size, ALIGNPOOL_MAX_WINDOW);
  place(v, SOURCE, input);
  place(v, TARGET, output);
  v->items = input->images;
  v->channels = input->channels;
  v->packed = false;
  alignpool__identity(&v->axes[0], input->height);
  alignpool__identity(&v->axes[1], input->width);
  return NULL;
}
