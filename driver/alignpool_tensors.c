/* Tensors in memory. */
#include <float.h>

#include "alignpool_private.h"

alignpool_tensor alignpool_contiguous(uint32_t address, int32_t images, int32_t height, int32_t width,
                                      int32_t channels) {
  const uint32_t pixel = (uint32_t)channels, row = pixel * (uint32_t)width, image = row * (uint32_t)height;
  return (alignpool_tensor){address, pixel, row, image, images, height, width, channels, false, 0, 0};
}

alignpool_tensor alignpool_dense(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width, int32_t channels) {
  const int32_t padded = (int32_t)round_up(channels, build->features.lanes);
  alignpool_tensor tensor = alignpool_contiguous(address, images, height, width, padded);
  tensor.channels = channels;
  return tensor;
}

alignpool_tensor alignpool_plane(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width) {
  alignpool_tensor plane = alignpool_contiguous(address, images, height, width, 1);
  plane.row_stride = round_up(width, 2 * build->features.lanes); /* the packed mode reads words in pairs */
  plane.image_stride = plane.row_stride * (uint32_t)height;
  return plane;
}

/* Checks that the block can reach some bytes. If they are a TARGET, the chain may then write them. */
refusal alignpool__claim(alignpool_chain *chain, uint32_t address, uint32_t bytes, int side) {
  const uint32_t last = address + bytes - 1;
  REQUIRE(bytes < UINT32_MAX && is_reachable(chain, address, bytes), "a tensor is past the last address");
  if (side == TARGET && address < chain->first_written) chain->first_written = address;
  if (side == TARGET && last > chain->last_written) chain->last_written = last;
  return NULL;
}

refusal alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *t, int side) {
  REQUIRE(t->images >= 0 && t->channels > 0 && has_legal_sides(t),
          "a tensor needs images >= 0, channels, and sides of 1 to " TEXT(MAX_SIDE));
  REQUIRE(is_code(t, t->zero_point), "a zero point is not a code");
  REQUIRE(is_zero(t->scale) || real_within(t->scale, FLT_MIN, FLT_MAX), "a scale must be positive and normal");
  /* From the first byte to the last of a pixel, then of a row, an image and the tensor. */
  uint32_t bytes = (uint32_t)t->channels;
  for (int level = 0; level < 3; level++) {
    const uint32_t count = member(t, offsetof(alignpool_tensor, width), -level);
    const uint32_t stride = member(t, offsetof(alignpool_tensor, pixel_stride), level);
    if (count < 2) continue;
    REQUIRE(stride >= bytes, "strides make pixels overlap");
    bytes = saturated((uint64_t)(count - 1) * stride + bytes);
  }
  return t->images ? alignpool__claim(chain, t->address, bytes, side) : NULL;
}
