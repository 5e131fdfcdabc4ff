/* RoiAlign, on one map or a pyramid, and RoiPool. The hardware does all the arithmetic on boxes, and sorts them. */
#include "alignpool_private.h"

/* The arguments of the three operators. RoiPool has no `sampling`, and only a `levelled` one picks maps by area. */
typedef struct {
  const alignpool_pyramid *pyramid;
  bool levelled;
  const alignpool_boxes *boxes;
  const alignpool_tensor *output;
  const alignpool_sampling *sampling;
  const alignpool_bounds *bounds;
} head;

/* One map of the pyramid, and the boxes that it takes. */
typedef struct {
  int32_t index, shift;
  uint64_t least_area, area_limit;
} level;

static uint32_t box_bytes(const alignpool_boxes *boxes) { return ALIGNPOOL_BOX_BYTES - (boxes->indexed ? 0u : 4u); }
static uint32_t box_stride(const alignpool_boxes *boxes) { return boxes->stride ? boxes->stride : box_bytes(boxes); }

static refusal check_boxes(const alignpool_chain *chain, const alignpool_boxes *boxes, int32_t images, int32_t count) {
  const uint32_t bytes = box_bytes(boxes), stride = box_stride(boxes);
  const uint64_t last = boxes->address + (count > 0 ? (uint64_t)(uint32_t)(count - 1) * stride + bytes - 1 : 0);
  REQUIRE((boxes->address | boxes->count_address | stride) % 4 == 0, "boxes and their count must be aligned to 4");
  REQUIRE(stride >= bytes && stride <= ALIGNPOOL_MAX_BOX_STRIDE,
          "the boxes' stride must be from a box's size to " TEXT(ALIGNPOOL_MAX_BOX_STRIDE));
  REQUIRE(last <= chain->last_address && boxes->count_address <= chain->last_address,
          "the boxes or their count end past the last address");
  REQUIRE(boxes->indexed ? images <= ALIGNPOOL_MAX_IMAGES : images == 1,
          "the input needs 1 image, or up to " TEXT(ALIGNPOOL_MAX_IMAGES) " if indexed");
  SUPPORT(!boxes->count_address || count < power_of_two(chain->build.limits.item_bits),
          "too many boxes for one job, and a count in memory cannot be split");
  return NULL;
}

static refusal check_axis(const alignpool_build *build, int32_t bins, int32_t ratio) {
  REQUIRE(within(bins, 1, ALIGNPOOL_MAX_BINS), "a box has 1 to " TEXT(ALIGNPOOL_MAX_BINS) " bins a side");
  SUPPORT(build->features.long_windows || bins <= ALIGNPOOL_MAX_SHORT_BINS,
          "without long_windows, a box has at most " TEXT(ALIGNPOOL_MAX_SHORT_BINS) " bins a side");
  REQUIRE(ratio <= ALIGNPOOL_MAX_SAMPLES && bins * greater(ratio, 0) <= ALIGNPOOL_MAX_BOX_SAMPLES,
          "a sampling ratio must be at most " TEXT(ALIGNPOOL_MAX_SAMPLES)
          ", and times the bins at most " TEXT(ALIGNPOOL_MAX_BOX_SAMPLES));
  return NULL;
}

static refusal check_head(const alignpool_chain *chain, const head *call) {
  const alignpool_pyramid *pyramid = call->pyramid;
  const alignpool_sampling *sampling = call->sampling;
  SUPPORT(chain->build.features.roi, "without roi, this build has neither RoiAlign nor RoiPool");
  REQUIRE(!sampling || sampling->alignment == ALIGNPOOL_ALIGNED || sampling->alignment == ALIGNPOOL_UNALIGNED,
          "alignment must be ALIGNPOOL_ALIGNED or ALIGNPOOL_UNALIGNED");
  REQUIRE(pyramid->levels > 0, "a pyramid needs a map");
  TRY(check_axis(&chain->build, call->output->height, sampling ? sampling->sampling_ratio.y : 0));
  TRY(check_axis(&chain->build, call->output->width, sampling ? sampling->sampling_ratio.x : 0));
  TRY(check_boxes(chain, call->boxes, pyramid->maps->images, call->output->images));
  if (!call->levelled) return NULL;
  REQUIRE(real_within(pyramid->canonical_size, 1.0f / ALIGNPOOL_MAX_COORDINATE, (float)ALIGNPOOL_MAX_COORDINATE) &&
              within(pyramid->canonical_level, -ALIGNPOOL_MAX_CANONICAL_LEVEL, ALIGNPOOL_MAX_CANONICAL_LEVEL),
          "canonical_size must be above 0 and at most " TEXT(ALIGNPOOL_MAX_COORDINATE)
          ", and canonical_level within " TEXT(ALIGNPOOL_MAX_CANONICAL_LEVEL) " of 0");
  return NULL;
}

static refusal check_map(const alignpool_chain *chain, const head *call, const alignpool_tensor *map) {
  const alignpool_tensor *first = call->pyramid->maps, *const sides[] = {map, call->output};
  REQUIRE(map->images == first->images, "the maps of a pyramid differ in images");
  REQUIRE(!is_zero(call->output->scale) || bits_of(map->scale) == bits_of(first->scale),
          "the maps differ in scale, so the output needs one");
  SUPPORT(greater(map->height, map->width) <= power_of_two(chain->build.limits.size_bits), "the map is too large");
  for (int side = SOURCE; side <= TARGET; side++) {
    const alignpool_tensor *t = sides[side];
    TRY(check_strides(chain, t->pixel_stride, t->address | t->row_stride | t->image_stride));
  }
  return NULL;
}

static void put_area(uint32_t *words, uint64_t area) {
  words[0] = (uint32_t)area;
  words[1] = (uint32_t)(area >> 32);
}

static void put_boxes(descriptor *job, const head *call, const level *on) {
  const alignpool_boxes *boxes = call->boxes;
  const alignpool_scale scale = call->pyramid->spatial_scales[on->index];
  PUT(job, KIND, call->sampling ? ALIGNPOOL_KIND_ROI_ALIGN : ALIGNPOOL_KIND_ROI_POOL);
  PUT(job, BOXES_COUNT_ADDRESS, boxes->count_address);
  PUT(job, BOXES_Y_SCALE, alignpool__scale_field(scale.y, boxes->fraction_bits.y + on->shift));
  PUT(job, BOXES_X_SCALE, alignpool__scale_field(scale.x, boxes->fraction_bits.x + on->shift));
  PUT(job, BOXES_SHIFT, on->shift);
  PUT(job, BOXES_INDEXED, boxes->indexed);
  PUT(job, BOXES_LEVELLED, call->levelled);
  PUT(job, BOXES_IMAGES, call->pyramid->maps->images);
  PUT(job, BOXES_STRIDE, box_stride(boxes));
  put_area(&job->words[WORD_OF(BOXES_LEAST_AREA)], on->least_area);
  put_area(&job->words[WORD_OF(BOXES_AREA_LIMIT)], on->area_limit);
  if (!call->sampling) return;
  PUT(job, AVERAGE, !call->sampling->max);
  PUT(job, BOXES_Y_SAMPLES, greater(call->sampling->sampling_ratio.y, 0));
  PUT(job, BOXES_X_SAMPLES, greater(call->sampling->sampling_ratio.x, 0));
  PUT(job, BOXES_ALIGNED, call->sampling->alignment == ALIGNPOOL_ALIGNED);
}

static void put_share(descriptor *job, const alignpool_build *build, const head *call, const alignpool_tensor *map,
                      const share *part) {
  const alignpool_tensor *output = call->output;
  const alignpool_pair bins = {output->height, output->width};
  const uint32_t box = (uint32_t)part->first_item, channel = (uint32_t)part->first_channel;
  const bool cached = build->memory.pixel_cache_bytes && part->items > 1, max = call->sampling && call->sampling->max;
  const tiling tiles = cached ? alignpool__cached_tiling(build, part->channels, bins, max)
                              : alignpool__tiling(build, part->channels, bins.x, ALIGNPOOL_LEAST_TILE, false);
  PUT(job, CHANNELS, part->channels);
  PUT(job, ITEMS, part->items);
  PUT(job, TILE, tiles.tile);
  PUT(job, STRIP, tiles.strip);
  PUT(job, Y_SIZE, map->height);
  PUT(job, X_SIZE, map->width);
  PUT(job, Y_OUTPUTS, bins.y);
  PUT(job, X_OUTPUTS, bins.x);
  put_tensor(job, SOURCE, map->address + channel, map->pixel_stride, map->row_stride, map->image_stride);
  put_tensor(job, TARGET, output->address + box * output->image_stride + channel, output->pixel_stride,
             output->row_stride, output->image_stride);
  PUT(job, BOXES_ADDRESS, call->boxes->address + box * box_stride(call->boxes));
  PUT(job, BOXES_CACHED, cached);
}

static refusal append_level(alignpool_chain *chain, const head *call, const level *on) {
  const alignpool_tensor *map = &call->pyramid->maps[on->index], *output = call->output;
  const alignpool_rounding rounding = call->sampling ? ALIGNPOOL_ROUNDING_RESCALE : ALIGNPOOL_ROUNDING_HALF_AWAY;
  codes how;
  TRY(alignpool__check_tensor(chain, map, SOURCE));
  TRY(alignpool__check_tensor(chain, output, TARGET));
  TRY(alignpool__requantise(&chain->build, &how, map, output, call->bounds, rounding));
  TRY(check_map(chain, call, map));
  for (share part = {0, 0, 0, 0}; next_share(&chain->build, &part, output->images, output->channels);) {
    descriptor job;
    begin_job(&job, 0, &how);
    put_boxes(&job, call, on);
    put_share(&job, &chain->build, call, map, &part);
    TRY(alignpool__append(chain, &job));
  }
  return NULL;
}

static refusal append_levels(alignpool_chain *chain, const head *call) {
  const alignpool_pyramid *pyramid = call->pyramid;
  const alignpool_pair fraction_bits = call->boxes->fraction_bits;
  level on = {0, 0, 0, 0};
  TRY(check_head(chain, call));
  TRY(alignpool__find_shift(pyramid, fraction_bits, &on.shift));
  if (!call->levelled) return append_level(chain, call, &on);
  const int32_t area_fraction = fraction_bits.y + fraction_bits.x + 2 * on.shift;
  for (int32_t next = alignpool__next_level(pyramid, -1); (on.index = next) >= 0; on.least_area = on.area_limit) {
    next = alignpool__next_level(pyramid, on.index);
    on.area_limit = next < 0 ? ALIGNPOOL_NO_AREA_LIMIT : alignpool__least_area(pyramid, next, area_fraction);
    TRY(append_level(chain, call, &on));
  }
  return NULL;
}

static alignpool_error append_head(alignpool_chain *chain, const head *call) {
  return alignpool__settle(chain, append_levels(chain, call));
}

alignpool_error alignpool_roi_align(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                    const alignpool_tensor *output, alignpool_scale spatial_scale,
                                    const alignpool_sampling *sampling) {
  const alignpool_pyramid one_map = {input, &spatial_scale, 1, 0, 0};
  return append_head(chain, &(head){&one_map, false, boxes, output, sampling, &sampling->bounds});
}

alignpool_error alignpool_multiscale_roi_align(alignpool_chain *chain, const alignpool_pyramid *pyramid,
                                               const alignpool_boxes *boxes, const alignpool_tensor *output,
                                               const alignpool_sampling *sampling) {
  return append_head(chain, &(head){pyramid, true, boxes, output, sampling, &sampling->bounds});
}

alignpool_error alignpool_roi_pool(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                   const alignpool_tensor *output, alignpool_scale spatial_scale,
                                   const alignpool_bounds *bounds) {
  const alignpool_pyramid one_map = {input, &spatial_scale, 1, 0, 0};
  return append_head(chain, &(head){&one_map, false, boxes, output, NULL, bounds});
}
