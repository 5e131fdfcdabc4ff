/* A typical call of each of the driver's operators. timing.c times them, and tests/driver/firmware.c weighs them.
 *
 * The file that includes this one defines CALL(name, call, ...). The arguments after `call` declare what it needs,
 * apart from `chain`. No call touches a tensor, so the addresses are made up. */
#ifndef INPUT
#define INPUT(height, width, channels) alignpool_contiguous(0x1000000, 1, height, width, channels)
#define OUTPUT(images, height, width, channels) alignpool_contiguous(0x8000000, images, height, width, channels)

/* The map's size is known only at run time, as in a program that reads it from a model. */
#define POOL(side, depth, ...)                                \
  const volatile int32_t given[] = {side, depth};             \
  alignpool_tensor x = INPUT(given[0], given[0], given[1]);   \
  const alignpool_pool pool = {__VA_ARGS__};                  \
  const alignpool_pair size = alignpool_pool_size(&x, &pool); \
  alignpool_tensor y = OUTPUT(1, size.y, size.x, x.channels)
#define PADDED .before = {1, 1}, .after = {1, 1}
#define SAME .stride = {1, 1}, .same = true
#define SCRATCH .scratch = {1 << 20, 2 << 20}, .scratch_bytes = 1 << 20

static const alignpool_boxes BOXES = {.address = 0x100000, .count_address = 0xFFFFC, .fraction_bits = {16, 16}};
static const alignpool_sampling SAMPLING = {.alignment = ALIGNPOOL_ALIGNED, .sampling_ratio = {2, 2}};
static const alignpool_scale SCALES[4] = {{0.25f, 0.25f}, {0.125f, 0.125f}, {0.0625f, 0.0625f}, {0.03125f, 0.03125f}};
#endif

CALL(max_pool_2x2, alignpool_max_pool(&chain, &x, &y, &pool), POOL(56, 256, .kernel = {2, 2}))

CALL(max_pool_3x3_stride_2, alignpool_max_pool(&chain, &x, &y, &pool),
     POOL(112, 64, .kernel = {3, 3}, .stride = {2, 2}, PADDED))

CALL(max_pool_3x3, alignpool_max_pool(&chain, &x, &y, &pool), POOL(28, 24, .kernel = {3, 3}, SAME))

CALL(max_pool_5x5, alignpool_max_pool(&chain, &x, &y, &pool), POOL(20, 256, .kernel = {5, 5}, SAME, SCRATCH))

CALL(max_pool_batch, alignpool_max_pool(&chain, &x, &y, &pool), POOL(28, 64, .kernel = {2, 2}); x.images = y.images = 8)

CALL(max_pool_rescaled, alignpool_max_pool(&chain, &x, &y, &pool),
     POOL(112, 24, .kernel = {3, 3}, .stride = {2, 2}, PADDED, .bounds = {.activation = ALIGNPOOL_RELU6});
     x.scale = 0.11f, y.scale = 0.03f)

CALL(few_channels_max_pool, alignpool_max_pool(&chain, &x, &y, &pool), POOL(96, 3, .kernel = {3, 3}, SAME))

CALL(long_max_pool, alignpool_max_pool(&chain, &x, &y, &pool), POOL(20, 256, .kernel = {13, 13}, SAME, SCRATCH))

CALL(avg_pool, alignpool_avg_pool(&chain, &x, &y, &pool),
     POOL(56, 64, .kernel = {7, 7}, SAME, .count_include_pad = true))

CALL(global_avg_pool, alignpool_adaptive_avg_pool(&chain, &x, &y, ALIGNPOOL_ROUNDING_HALF_AWAY, NULL),
     const alignpool_tensor x = INPUT(7, 7, 1280), y = OUTPUT(1, 1, 1, 1280))

CALL(adaptive_avg_pool, alignpool_adaptive_avg_pool(&chain, &x, &y, ALIGNPOOL_ROUNDING_HALF_AWAY, NULL),
     const alignpool_tensor x = INPUT(65, 65, 512), y = OUTPUT(1, 6, 6, 512))

CALL(clip, alignpool_clip(&chain, &x, &y, &relu),
     const alignpool_tensor x = INPUT(64, 48, 17), y = OUTPUT(1, 64, 48, 17);
     const alignpool_bounds relu = {.activation = ALIGNPOOL_RELU})

CALL(resize, alignpool_resize(&chain, &x, &y, &resizing),
     const alignpool_tensor x = INPUT(20, 20, 256), y = OUTPUT(1, 40, 40, 256);
     const alignpool_resizing resizing = {.coordinates = ALIGNPOOL_HALF_PIXEL})

CALL(roi_align, alignpool_roi_align(&chain, &x, &BOXES, &y, SCALES[2], &SAMPLING),
     const alignpool_tensor x = INPUT(50, 68, 256), y = OUTPUT(1000, 7, 7, 256))

CALL(roi_pool, alignpool_roi_pool(&chain, &x, &BOXES, &y, SCALES[2], NULL),
     const alignpool_tensor x = INPUT(50, 68, 256), y = OUTPUT(1000, 7, 7, 256))

CALL(multiscale_roi_align, alignpool_multiscale_roi_align(&chain, &pyramid, &BOXES, &y, &SAMPLING),
     const alignpool_tensor maps[4] = {INPUT(200, 272, 256), INPUT(100, 136, 256), INPUT(50, 68, 256),
                                       INPUT(25, 34, 256)};
     const alignpool_tensor y = OUTPUT(1000, 7, 7, 256);
     const alignpool_pyramid pyramid = {maps, SCALES, 4, 224, 4})
