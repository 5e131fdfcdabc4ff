/* Tensors in memory. */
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

/* Checks a tensor, and finds the address of its last byte. */
static refusal measure(const alignpool_build *build, const alignpool_tensor *t, uint32_t *last) {
  REQUIRE(t->images >= 0 && t->channels > 0, "a tensor needs 0 or more images and 1 or more channels");
  REQUIRE(within(t->height, 1, MAX_SIDE) && within(t->width, 1, MAX_SIDE),
          "height and width must be 1 to " TEXT(MAX_SIDE));
  /* From the start of each to its last byte. */
  const uint32_t pixel = (uint32_t)t->channels - 1;
  const uint64_t row = pixel + (uint64_t)((uint32_t)t->width - 1) * t->pixel_stride;
  const uint64_t image = row + (uint64_t)((uint32_t)t->height - 1) * t->row_stride;
  const uint64_t end = t->address + (t->images ? image + (uint64_t)((uint32_t)t->images - 1) * t->image_stride : 0);
  REQUIRE(t->pixel_stride > pixel && (t->height == 1 || t->row_stride > row) &&
              (t->images <= 1 || t->image_stride > image),
          "a tensor's strides make its pixels overlap");
  REQUIRE(end <= last_address(build), "a tensor ends past the last address");
  const int32_t least_code = t->is_unsigned ? 0 : -128;
  REQUIRE(within(t->zero_point, least_code, least_code + 255), "a zero point is not a code of its tensor's type");
  *last = (uint32_t)end;
  return NULL;
}

refusal alignpool__check_tensor(const alignpool_build *build, const alignpool_tensor *tensor) {
  uint32_t last;
  return measure(build, tensor, &last);
}

/* Checks a tensor, and lets the chain write it. */
refusal alignpool__claim(alignpool_chain *chain, const alignpool_tensor *output) {
  uint32_t last = 0;
  TRY(measure(&chain->build, output, &last));
  if (output->images && output->address < chain->first_written) chain->first_written = output->address;
  if (output->images && last > chain->last_written) chain->last_written = last;
  return NULL;
}

static void place(alignpool_job_tensor *fields, const alignpool_tensor *tensor) {
  *fields = (alignpool_job_tensor){tensor->address, tensor->pixel_stride, tensor->row_stride, tensor->image_stride};
}

/* Gives a job its tensors. */
void alignpool__bind(alignpool_job *job, const alignpool_tensor *input, const alignpool_tensor *output) {
  place(&job->source, input);
  place(&job->target, output);
  job->channels = (uint32_t)output->channels;
  job->items = (uint32_t)output->images;
}
