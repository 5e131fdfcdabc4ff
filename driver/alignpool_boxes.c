/* RoiAlign, on one map or a pyramid, and RoiPool. The hardware does all the arithmetic on boxes, and sorts them. */
#include "alignpool_private.h"

/* The arguments that the three operators share. Only a `levelled` pyramid picks a map for each box. */
typedef struct {
  const alignpool_pyramid *pyramid;
  bool levelled;
  const alignpool_boxes *boxes;
  const alignpool_tensor *output;
  const alignpool_bounds *bounds;
} head;

static refusal locate_boxes(const alignpool_build *build, alignpool_job_boxes *fields, const alignpool_boxes *boxes,
                            int32_t images, int32_t count) {
  const uint32_t bytes = ALIGNPOOL_BOX_BYTES - (boxes->indexed ? 0u : 4u);
  const uint32_t stride = boxes->stride ? boxes->stride : bytes;
  const uint64_t last = boxes->address + (count > 0 ? (uint64_t)(uint32_t)(count - 1) * stride + bytes - 1 : 0);
  REQUIRE((boxes->address | boxes->count_address | stride) % 4 == 0, "boxes and their count must be aligned to 4");
  REQUIRE(stride >= bytes && stride <= ALIGNPOOL_MAX_BOX_STRIDE,
          "the boxes' stride must be from a box's size to " TEXT(ALIGNPOOL_MAX_BOX_STRIDE));
  REQUIRE(last <= last_address(build) && boxes->count_address <= last_address(build),
          "the boxes or their count end past the last address");
  REQUIRE(boxes->indexed ? images <= ALIGNPOOL_MAX_IMAGES : images == 1,
          "the input needs 1 image, or up to " TEXT(ALIGNPOOL_MAX_IMAGES) " if indexed");
  SUPPORT(!boxes->count_address || count < power_of_two(build->limits.item_bits),
          "too many boxes for one job, and a count in memory cannot be split");
  fields->count_address = boxes->count_address;
  fields->stride = stride;
  fields->indexed = boxes->indexed;
  fields->images = (uint32_t)images;
  return NULL;
}

static refusal check_axis(const alignpool_build *build, int32_t bins, uint32_t samples) {
  REQUIRE(within(bins, 1, ALIGNPOOL_MAX_BINS), "a box has 1 to " TEXT(ALIGNPOOL_MAX_BINS) " bins a side");
  SUPPORT(build->features.long_windows || bins <= ALIGNPOOL_MAX_SHORT_BINS,
          "this build has no long windows: a box has at most " TEXT(ALIGNPOOL_MAX_SHORT_BINS) " bins a side");
  REQUIRE((uint32_t)bins * samples <= ALIGNPOOL_MAX_BOX_SAMPLES,
          "bins times sampling ratio must be at most " TEXT(ALIGNPOOL_MAX_BOX_SAMPLES));
  return NULL;
}

static refusal check_canonical(const alignpool_pyramid *pyramid) {
  REQUIRE(real_within(pyramid->canonical_size, 1.0f / ALIGNPOOL_MAX_COORDINATE, (float)ALIGNPOOL_MAX_COORDINATE) &&
              within(pyramid->canonical_level, -ALIGNPOOL_MAX_CANONICAL_LEVEL, ALIGNPOOL_MAX_CANONICAL_LEVEL),
          "canonical_size must be above 0 and at most " TEXT(ALIGNPOOL_MAX_COORDINATE)
          ", and canonical_level within " TEXT(ALIGNPOOL_MAX_CANONICAL_LEVEL) " of 0");
  return NULL;
}

static refusal append_level(alignpool_chain *chain, alignpool_job *job, const head *call, int32_t level) {
  const alignpool_tensor *first = call->pyramid->maps, *map = first + level, *output = call->output;
  job->rounding = job->kind == ALIGNPOOL_KIND_ROI_ALIGN ? ALIGNPOOL_ROUNDING_RESCALE : ALIGNPOOL_ROUNDING_HALF_AWAY;
  TRY(alignpool__requantise(chain, job, map, output, call->bounds));
  REQUIRE(map->images == first->images, "the maps of a pyramid differ in images");
  REQUIRE(!is_zero(output->scale) || bits_of(map->scale) << 1 == bits_of(first->scale) << 1,
          "the maps differ in scale, so the output needs one");
  SUPPORT(greater(map->height, map->width) <= power_of_two(chain->build.limits.size_bits), "the map is too large");
  job->y.size = (uint32_t)map->height;
  job->x.size = (uint32_t)map->width;
  job->boxes.address = call->boxes->address;
  alignpool__set_scales(&job->boxes, call->pyramid->spatial_scales[level], call->boxes->fraction_bits);
  alignpool__bind(job, map, output);
  return alignpool__append(chain, job);
}

static refusal append_head(alignpool_chain *chain, alignpool_job *job, const head *call) {
  const alignpool_build *build = &chain->build;
  const alignpool_pyramid *pyramid = call->pyramid;
  const alignpool_pair fraction_bits = call->boxes->fraction_bits;
  alignpool_job_boxes *fields = &job->boxes;
  SUPPORT(build->features.roi, "this build has neither RoiAlign nor RoiPool");
  REQUIRE(pyramid->levels > 0, "a pyramid needs a map");
  TRY(check_axis(build, call->output->height, fields->y_samples));
  TRY(check_axis(build, call->output->width, fields->x_samples));
  TRY(locate_boxes(build, fields, call->boxes, pyramid->maps->images, call->output->images));
  TRY(alignpool__set_shift(fields, pyramid, fraction_bits));
  if (call->levelled) TRY(check_canonical(pyramid));
  job->y.outputs = (uint32_t)call->output->height;
  job->x.outputs = (uint32_t)call->output->width;
  fields->levelled = call->levelled;
  const int32_t area_fraction = fraction_bits.y + fraction_bits.x + 2 * (int32_t)fields->shift;
  if (!call->levelled) return append_level(chain, job, call, 0);
  for (int32_t level = alignpool__next_level(pyramid, -1), next; level >= 0; level = next) {
    next = alignpool__next_level(pyramid, level);
    fields->least_area = fields->area_limit;
    fields->area_limit = next < 0 ? ALIGNPOOL_NO_AREA_LIMIT : alignpool__least_area(pyramid, next, area_fraction);
    TRY(append_level(chain, job, call, level));
  }
  return NULL;
}

static refusal append_align(alignpool_chain *chain, alignpool_job *job, const head *call,
                            const alignpool_sampling *sampling) {
  const alignpool_pair ratio = sampling->sampling_ratio;
  REQUIRE(sampling->alignment == ALIGNPOOL_ALIGNED || sampling->alignment == ALIGNPOOL_UNALIGNED,
          "alignment must be ALIGNPOOL_ALIGNED or ALIGNPOOL_UNALIGNED");
  REQUIRE(greater(ratio.y, ratio.x) <= ALIGNPOOL_MAX_SAMPLES,
          "a sampling ratio must be at most " TEXT(ALIGNPOOL_MAX_SAMPLES));
  job->kind = ALIGNPOOL_KIND_ROI_ALIGN;
  job->average = !sampling->max;
  job->boxes.y_samples = (uint32_t)greater(ratio.y, 0);
  job->boxes.x_samples = (uint32_t)greater(ratio.x, 0);
  job->boxes.aligned = sampling->alignment == ALIGNPOOL_ALIGNED;
  return append_head(chain, job, call);
}

static alignpool_error align(alignpool_chain *chain, const head *call, const alignpool_sampling *sampling) {
  alignpool_job job;
  const checkpoint before = alignpool__begin(chain, &job);
  return alignpool__settle(chain, &before, append_align(chain, &job, call, sampling));
}

alignpool_error alignpool_roi_align(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                    const alignpool_tensor *output, alignpool_scale spatial_scale,
                                    const alignpool_sampling *sampling) {
  const alignpool_pyramid one_map = {input, &spatial_scale, 1, 0, 0};
  return align(chain, &(head){&one_map, false, boxes, output, &sampling->bounds}, sampling);
}

alignpool_error alignpool_multiscale_roi_align(alignpool_chain *chain, const alignpool_pyramid *pyramid,
                                               const alignpool_boxes *boxes, const alignpool_tensor *output,
                                               const alignpool_sampling *sampling) {
  return align(chain, &(head){pyramid, true, boxes, output, &sampling->bounds}, sampling);
}

alignpool_error alignpool_roi_pool(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                   const alignpool_tensor *output, alignpool_scale spatial_scale,
                                   const alignpool_bounds *bounds) {
  const alignpool_pyramid one_map = {input, &spatial_scale, 1, 0, 0};
  alignpool_job job;
  const checkpoint before = alignpool__begin(chain, &job);
  job.kind = ALIGNPOOL_KIND_ROI_POOL;
  return alignpool__settle(chain, &before, append_head(chain, &job, &(head){&one_map, false, boxes, output, bounds}));
}
