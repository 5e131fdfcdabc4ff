/* The pooling operators: from their parameters to windows, down and across. */
#include "alignpool_windows.h"

static int32_t along(alignpool_pair pair, int axis) { return axis ? pair.x : pair.y; }
static int32_t side(const alignpool_tensor *tensor, int axis) { return axis ? tensor->width : tensor->height; }

/* The windows of one axis, with PyTorch's output shape. */
static refusal slide(alignpool_windows *w, const alignpool_tensor *input, const alignpool_pool *pool, int axis) {
  int32_t before = along(pool->before, axis), after = along(pool->after, axis);
  *w = identity(side(input, axis));
  w->kernel = along(pool->kernel, axis);
  w->stride = along(pool->stride, axis) ? along(pool->stride, axis) : w->kernel;
  if (along(pool->dilation, axis)) w->dilation = along(pool->dilation, axis);
  REQUIRE(within(w->size, 1, MAX_SIDE), "height and width must be 1 to " TEXT(MAX_SIDE));
  REQUIRE(within(w->kernel, 1, ALIGNPOOL_MAX_WINDOW), "a kernel must be 1 to " TEXT(ALIGNPOOL_MAX_WINDOW));
  REQUIRE(within(w->stride, 1, ALIGNPOOL_MAX_WINDOW), "a stride must be 1 to " TEXT(ALIGNPOOL_MAX_WINDOW));
  REQUIRE(within(w->dilation, 1, ALIGNPOOL_MAX_DILATION), "a dilation must be 1 to " TEXT(ALIGNPOOL_MAX_DILATION));
  REQUIRE(within(before, 0, ALIGNPOOL_MAX_PADDING) && within(after, 0, ALIGNPOOL_MAX_PADDING),
          "padding must be 0 to " TEXT(ALIGNPOOL_MAX_PADDING));
  if (w->kernel == 1) w->dilation = 1;
  const int32_t span = (w->kernel - 1) * w->dilation + 1;
  if (pool->same) {
    REQUIRE(!before && !after, "padding is given both as `same` and as numbers");
    const int32_t total = greater((ceil_div(w->size, w->stride) - 1) * w->stride + span - w->size, 0);
    before = total / 2;
    after = total - before;
  }
  const int32_t travel = before + w->size + after - span;
  w->outputs = (pool->ceil_mode ? ceil_div(travel, w->stride) : floor_div(travel, w->stride)) + 1;
  REQUIRE(w->outputs > 0, "the kernel is larger than the padded map");
  if (pool->ceil_mode && (w->outputs - 1) * w->stride - before >= w->size) w->outputs--;
  w->origin = -before;
  w->padding_after = after;
  REQUIRE(alignpool__each_window_has_a_cell(w), "the padding leaves a window with no pixel of the map");
  return NULL;
}

alignpool_pair alignpool_pool_size(const alignpool_tensor *input, const alignpool_pool *pool) {
  alignpool_windows rows, columns;
  if (slide(&rows, input, pool, 0) || slide(&columns, input, pool, 1)) return (alignpool_pair){0, 0};
  return (alignpool_pair){rows.outputs, columns.outputs};
}

/* A row of a plane becomes a pixel, so its rows become columns and its images rows. */
static alignpool_tensor turned(alignpool_tensor plane) {
  plane.channels = plane.width;
  plane.width = plane.height;
  plane.height = plane.images;
  plane.images = 1;
  plane.pixel_stride = plane.row_stride;
  plane.row_stride = plane.image_stride;
  plane.image_stride *= (uint32_t)plane.height;
  return plane;
}

static refusal append_plane(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                            const alignpool_tensor *output, const alignpool_windows windows[2]) {
  const alignpool_build *build = &chain->build;
  const alignpool_windows *rows = &windows[0], *columns = &windows[1], images = identity(input->images);
  REQUIRE(input->pixel_stride == output->pixel_stride, "a plane's input and output must both be planes");
  REQUIRE(columns->kernel <= 2 && columns->stride == columns->kernel && !columns->origin && columns->dilation == 1 &&
              columns->unit == 1 && columns->outputs * columns->kernel <= columns->size,
          "a plane's windows must be single columns or pairs of neighbouring ones, without padding");
  job->packed = columns->kernel == 2;
  if (job->packed) {
    SUPPORT(build->features.packed && build->limits.tile_bits, "this build has no packed mode");
    SUPPORT(!job->average || 2 * most_cells(rows) <= power_of_two(build->limits.count_bits), "the window is too tall");
    REQUIRE(input->row_stride / build->features.lanes >= 2 * (uint32_t)words_of(build, output->width),
            "a plane's rows are read in pairs of words, and its row stride must cover them");
  }
  if (!input->images) return NULL;
  const alignpool_tensor source = turned(*input), target = turned(*output);
  return alignpool__append_windows(chain, job, &source, &target, (alignpool_windows[2]){images, *rows});
}

static refusal append_pool(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                           const alignpool_tensor *output, const alignpool_pool *pool, bool adaptive) {
  const bool average = job->average;
  const alignpool_limits *limits = &chain->build.limits;
  const int32_t longest =
      lesser(power_of_two(limits->size_bits), average ? power_of_two(limits->count_bits) : MAX_SIDE);
  alignpool_windows windows[2];
  if (average) job->rounding = pool->rounding, job->count_padding = pool->count_include_pad;
  REQUIRE((unsigned)job->rounding < ALIGNPOOL_ROUNDING_RESCALE, "rounding must be HALF_AWAY, HALF_EVEN or FLOOR");
  TRY(alignpool__requantise(chain, job, input, output, &pool->bounds));
  REQUIRE(input->images == output->images, "the input and the output differ in images");
  for (int axis = 0; axis < 2; axis++) {
    if (adaptive) {
      REQUIRE(side(output, axis) <= ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS,
              "an adaptive pool has at most " TEXT(ALIGNPOOL_MAX_ADAPTIVE_OUTPUTS) " bins a side");
      windows[axis] = alignpool__bins(side(input, axis), side(output, axis));
      REQUIRE(most_cells(&windows[axis]) <= ALIGNPOOL_MAX_WINDOW,
              "a bin may span at most " TEXT(ALIGNPOOL_MAX_WINDOW) " cells");
    } else {
      TRY(slide(&windows[axis], input, pool, axis));
      REQUIRE(windows[axis].outputs == side(output, axis), "the output's size is not alignpool_pool_size()");
    }
    SUPPORT(most_cells(&windows[axis]) <= longest, "the window is too long for this build");
  }
  if (input->pixel_stride == 1) return append_plane(chain, job, input, output, windows);
  return alignpool__append_passes(chain, job, input, output, windows, pool);
}

static alignpool_error pool_layer(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                                  const alignpool_pool *pool, bool average, bool adaptive) {
  alignpool_job job;
  const checkpoint before = alignpool__begin(chain, &job);
  job.average = average;
  return alignpool__settle(chain, &before, append_pool(chain, &job, input, output, pool, adaptive));
}

static alignpool_pool single_cells(const alignpool_bounds *bounds) {
  alignpool_pool pool = {.kernel = {1, 1}};
  if (bounds) pool.bounds = *bounds;
  return pool;
}

alignpool_error alignpool_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  return pool_layer(chain, input, output, pool, false, false);
}

alignpool_error alignpool_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool) {
  return pool_layer(chain, input, output, pool, true, false);
}

alignpool_error alignpool_adaptive_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, const alignpool_bounds *bounds) {
  const alignpool_pool pool = single_cells(bounds);
  return pool_layer(chain, input, output, &pool, false, true);
}

alignpool_error alignpool_adaptive_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, alignpool_rounding rounding,
                                            const alignpool_bounds *bounds) {
  alignpool_pool pool = single_cells(bounds);
  pool.rounding = rounding;
  return pool_layer(chain, input, output, &pool, true, true);
}

alignpool_error alignpool_clip(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                               const alignpool_bounds *bounds) {
  const alignpool_pool pool = single_cells(bounds);
  return pool_layer(chain, input, output, &pool, false, false);
}
