/* Tensors in memory. */
#include <float.h>

#include "alignpool_private.h"

/* The unit is a power of two. */
static uint32_t round_up(int32_t bytes, uint32_t unit) { return ((uint32_t)bytes + unit - 1) & ~(unit - 1); }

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

/* The bytes from the start of the first of `count` parts to the end of the last. 0 stands for parts that overlap. */
static uint32_t span(uint32_t part, int32_t count, uint32_t stride) {
  if (count < 2 || !part) return part;
  return stride < part ? 0 : multiply_add((uint32_t)count - 1, stride, part);
}

refusal alignpool__check_tensor(alignpool_chain *chain, const alignpool_tensor *t, int side) {
  REQUIRE(t->images >= 0 && t->channels > 0 && within(t->height, 1, MAX_SIDE) && within(t->width, 1, MAX_SIDE),
          "a tensor needs images >= 0, channels, and sides of 1 to " TEXT(MAX_SIDE));
  REQUIRE(is_code(t, t->zero_point), "a zero point is not a code");
  REQUIRE(is_zero(t->scale) || real_within(t->scale, FLT_MIN, FLT_MAX), "a scale must be positive and normal");
  const uint32_t row = span((uint32_t)t->channels, t->width, t->pixel_stride);
  const uint32_t bytes = span(span(row, t->height, t->row_stride), t->images, t->image_stride);
  REQUIRE(bytes, "strides make pixels overlap");
  return t->images ? alignpool__claim(chain, t->address, bytes, side) : NULL;
}

/* Whether a descriptor takes these pixel strides, and these addresses and other strides. Each kind is ORed together. */
refusal alignpool__check_strides(const alignpool_chain *chain, uint32_t pixel_strides, uint32_t others) {
  const alignpool_build *build = &chain->build;
  REQUIRE(build->features.byte_addresses || !((pixel_strides | others) & (build->features.lanes - 1)),
          "an unaligned tensor needs byte_addresses");
  SUPPORT(pixel_strides >> build->limits.pixel_stride_bits < build->features.lanes &&
              pixel_strides <= chain->last_address,
          "a pixel stride is too long");
  return NULL;
}
