/* RoiAlign, on one map or a pyramid, and RoiPool. The hardware does all the arithmetic on boxes. */
#include "alignpool_private.h"

static alignpool_error locate_boxes(alignpool_chain *chain, alignpool_job_boxes *fields, const alignpool_boxes *boxes,
                                    int32_t images, int32_t count) {
  const uint32_t bytes = ALIGNPOOL_BOX_BYTES - (boxes->indexed ? 0u : 4u);
  const uint32_t stride = boxes->stride ? boxes->stride : bytes;
  const uint64_t end = boxes->address + (count ? (uint64_t)(count - 1) * stride + bytes : 1);
  REQUIRE((boxes->address | boxes->count_address | stride) % 4 == 0, "boxes and their count must be aligned to 4");
  REQUIRE(stride >= bytes && stride <= ALIGNPOOL_MAX_BOX_STRIDE,
          "the boxes' stride must be from a box's size to " TEXT(ALIGNPOOL_MAX_BOX_STRIDE));
  REQUIRE(end <= address_space(&chain->build) && boxes->count_address < address_space(&chain->build),
          "the boxes or their count end past the last address");
  REQUIRE(boxes->indexed ? images <= ALIGNPOOL_MAX_IMAGES : images == 1,
          "the input needs 1 image, or up to " TEXT(ALIGNPOOL_MAX_IMAGES) " if indexed");
  fields->address = boxes->address;
  fields->count_address = boxes->count_address;
  fields->stride = stride;
  fields->indexed = boxes->indexed;
  fields->images = (uint32_t)images;
  return ALIGNPOOL_OK;
}

static alignpool_error append_levels(alignpool_chain *chain, const alignpool_job *common,
                                     const alignpool_pyramid *pyramid, const alignpool_boxes *boxes,
                                     const alignpool_tensor *output, const alignpool_bounds *bounds) {
  SUPPORT(chain->build.features.roi, "this build has neither RoiAlign nor RoiPool");
  REQUIRE(pyramid->levels > 0, "a pyramid needs a map");
  REQUIRE(output->height <= ALIGNPOOL_MAX_BINS && output->width <= ALIGNPOOL_MAX_BINS,
          "a box has at most " TEXT(ALIGNPOOL_MAX_BINS) " bins a side");
  for (int32_t level = -1; (level = alignpool__next_level(pyramid, level)) >= 0;) {
    const alignpool_tensor *map = &pyramid->maps[level];
    alignpool_job job = *common;
    TRY(alignpool__requantise(chain, &job, map, output, bounds));
    REQUIRE(map->images == pyramid->maps[0].images, "the maps of a pyramid differ in images");
    REQUIRE(output->scale > 0 || map->scale == pyramid->maps[0].scale,
            "the maps differ in scale, so the output needs one");
    SUPPORT(greater(map->height, map->width) <= power_of_two(chain->build.limits.size_bits), "the map is too large");
    job.y = (alignpool_job_axis){.size = (uint32_t)map->height, .outputs = (uint32_t)output->height};
    job.x = (alignpool_job_axis){.size = (uint32_t)map->width, .outputs = (uint32_t)output->width};
    TRY(alignpool__scale_boxes(chain, &job.boxes, pyramid, level, boxes->fraction_bits));
    TRY(locate_boxes(chain, &job.boxes, boxes, map->images, output->images));
    TRY(alignpool__bind(chain, &job, map, output));
    TRY(alignpool__append(chain, job));
  }
  return ALIGNPOOL_OK;
}

static alignpool_error align(alignpool_chain *chain, const alignpool_pyramid *pyramid, bool levelled,
                             const alignpool_boxes *boxes, const alignpool_tensor *output,
                             const alignpool_sampling *sampling) {
  const alignpool_chain before = *chain;
  const alignpool_pair ratio = sampling->sampling_ratio;
  REQUIRE(sampling->alignment == ALIGNPOOL_ALIGNED || sampling->alignment == ALIGNPOOL_UNALIGNED,
          "alignment must be ALIGNPOOL_ALIGNED or ALIGNPOOL_UNALIGNED");
  REQUIRE(greater(ratio.y, ratio.x) <= ALIGNPOOL_MAX_SAMPLES,
          "a sampling ratio must be at most " TEXT(ALIGNPOOL_MAX_SAMPLES));
  alignpool_job job = {.kind = ALIGNPOOL_KIND_ROI_ALIGN, .average = !sampling->max};
  job.boxes.y_samples = (uint32_t)greater(ratio.y, 0);
  job.boxes.x_samples = (uint32_t)greater(ratio.x, 0);
  job.boxes.aligned = sampling->alignment == ALIGNPOOL_ALIGNED;
  job.boxes.levelled = levelled;
  return alignpool__settle(chain, &before, append_levels(chain, &job, pyramid, boxes, output, &sampling->bounds));
}

alignpool_error alignpool_roi_align(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                    const alignpool_tensor *output, alignpool_scale spatial_scale,
                                    const alignpool_sampling *sampling) {
  const alignpool_pyramid one_map = {.maps = input, .spatial_scales = &spatial_scale, .levels = 1};
  return align(chain, &one_map, false, boxes, output, sampling);
}

alignpool_error alignpool_multiscale_roi_align(alignpool_chain *chain, const alignpool_pyramid *pyramid,
                                               const alignpool_boxes *boxes, const alignpool_tensor *output,
                                               const alignpool_sampling *sampling) {
  return align(chain, pyramid, true, boxes, output, sampling);
}

alignpool_error alignpool_roi_pool(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                   const alignpool_tensor *output, alignpool_scale spatial_scale,
                                   const alignpool_bounds *bounds) {
  const alignpool_chain before = *chain;
  const alignpool_pyramid one_map = {.maps = input, .spatial_scales = &spatial_scale, .levels = 1};
  const alignpool_job job = {.kind = ALIGNPOOL_KIND_ROI_POOL};
  return alignpool__settle(chain, &before, append_levels(chain, &job, &one_map, boxes, output, bounds));
}
