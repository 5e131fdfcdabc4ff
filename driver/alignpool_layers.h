/* From a pool's or a resize's tensors to its first view. */
#ifndef ALIGNPOOL_LAYERS_H
#define ALIGNPOOL_LAYERS_H

#include "alignpool_planning.h"

ALWAYS_INLINE void place(view *v, int side, const alignpool_tensor *tensor) {
  v->axes[0].offsets[side] = tensor->address;
  v->axes[0].strides[side] = tensor->row_stride;
  v->axes[1].offsets[side] = 0;
  v->axes[1].strides[side] = tensor->pixel_stride;
  v->item_strides[side] = tensor->image_stride;
}

/* Checks the tensors. The view then takes a maximum in one pass, and lacks only its windows. */
ALWAYS_INLINE refusal begin_layer(view *v, alignpool_chain *chain, const alignpool_tensor *input,
                                  const alignpool_tensor *output, const alignpool_bounds *bounds,
                                  alignpool_rounding rounding) {
  const alignpool_build *build = &chain->build;
  REQUIRE(input->images == output->images, "tensors differ in images");
  TRY(alignpool__check_tensor(chain, input, SOURCE));
  TRY(alignpool__check_tensor(chain, output, TARGET));
  place(v, SOURCE, input);
  place(v, TARGET, output);
  v->items = input->images;
  v->channels = input->channels;
  v->packed = false;
  v->open = SHAPE;
  v->chain = chain;
  v->longest_window = power_of_two(build->limits.size_bits);
  if (!build->features.long_windows) v->longest_window = lesser(v->longest_window, ALIGNPOOL_MAX_WINDOW);
  v->longest_stride = v->longest_window;
  v->may_turn_packed = true;
  v->put_axis = alignpool__put_cells;
  return alignpool__requantise(build, &v->codes, input, output, bounds, rounding);
}

#endif
