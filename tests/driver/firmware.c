/* A whole program for each kind of layer. The linker keeps one of them, and what it calls. */
#include <stddef.h>

#include "alignpool.h"

/* A byte at a time, as in a C library that is built for size. */
void *memcpy(void *target, const void *source, size_t size) {
  for (size_t index = 0; index < size; index++) ((char *)target)[index] = ((const char *)source)[index];
  return target;
}

void *memset(void *target, int value, size_t size) {
  for (size_t index = 0; index < size; index++) ((char *)target)[index] = (char)value;
  return target;
}

#define INPUT(height, width, channels) alignpool_contiguous(0x1000000, 1, height, width, channels)
#define OUTPUT(images, height, width, channels) alignpool_contiguous(0x8000000, images, height, width, channels)

/* The arguments after `call` set up what it needs. */
#define PROGRAM(name, call, ...)                                                                 \
  alignpool_error name(void) {                                                                   \
    alignpool_device device;                                                                     \
    alignpool_chain chain;                                                                       \
    alignpool_error error = alignpool_open(&device, alignpool_mmio(REGISTERS));                  \
    if (error) return error;                                                                     \
    error = alignpool_chain_init(&chain, &device.build, (void *)DESCRIPTORS, DESCRIPTORS, 8192); \
    if (error) return error;                                                                     \
    __VA_ARGS__;                                                                                 \
    *(volatile uint32_t *)STOPWATCH = 0;                                                         \
    error = call;                                                                                \
    if (error) return error;                                                                     \
    *(volatile uint32_t *)STOPWATCH = chain.count;                                               \
    return alignpool_run(&device, &chain, NULL);                                                 \
  }

PROGRAM(max_pool, alignpool_max_pool(&chain, &x, &y, &pool),
        const alignpool_tensor x = INPUT(112, 112, 24), y = OUTPUT(1, 56, 56, 24);
        static const alignpool_pool pool = {.kernel = {3, 3}, .stride = {2, 2}, .before = {1, 1}, .after = {1, 1}})

PROGRAM(rescaled_max_pool, alignpool_max_pool(&chain, &x, &y, &pool),
        alignpool_tensor x = INPUT(112, 112, 24), y = OUTPUT(1, 56, 56, 24);
        static const alignpool_pool pool = {.kernel = {2, 2}, .bounds = {.activation = ALIGNPOOL_RELU6}};
        x.scale = 0.11f, y.scale = 0.03f)

PROGRAM(long_max_pool, alignpool_max_pool(&chain, &x, &y, &pool),
        const alignpool_tensor x = INPUT(20, 20, 256), y = OUTPUT(1, 20, 20, 256);
        static const alignpool_pool pool = {.kernel = {13, 13}, .stride = {1, 1}, .same = true,
                                            .scratch = {1 << 20, 2 << 20}, .scratch_bytes = 1 << 20})

PROGRAM(avg_pool, alignpool_avg_pool(&chain, &x, &y, &pool),
        const alignpool_tensor x = INPUT(56, 56, 64), y = OUTPUT(1, 56, 56, 64);
        static const alignpool_pool pool = {.kernel = {7, 7}, .stride = {1, 1}, .same = true,
                                            .count_include_pad = true})

PROGRAM(adaptive_avg_pool, alignpool_adaptive_avg_pool(&chain, &x, &y, ALIGNPOOL_ROUNDING_HALF_AWAY, NULL),
        const alignpool_tensor x = INPUT(65, 65, 512), y = OUTPUT(1, 6, 6, 512))

PROGRAM(clip, alignpool_clip(&chain, &x, &y, &relu),
        const alignpool_tensor x = INPUT(64, 48, 17), y = OUTPUT(1, 64, 48, 17);
        const alignpool_bounds relu = {.activation = ALIGNPOOL_RELU})

PROGRAM(resize, alignpool_resize(&chain, &x, &y, &resizing),
        const alignpool_tensor x = INPUT(20, 20, 256), y = OUTPUT(1, 40, 40, 256);
        const alignpool_resizing resizing = {.coordinates = ALIGNPOOL_HALF_PIXEL})

static const alignpool_boxes BOXES = {.address = 0x100000, .count_address = 0xFFFFC, .fraction_bits = {16, 16}};
static const alignpool_sampling SAMPLING = {.alignment = ALIGNPOOL_ALIGNED, .sampling_ratio = {2, 2}};
static const alignpool_scale SCALES[4] = {{0.25f, 0.25f}, {0.125f, 0.125f}, {0.0625f, 0.0625f}, {0.03125f, 0.03125f}};

PROGRAM(roi_align, alignpool_roi_align(&chain, &x, &BOXES, &y, SCALES[2], &SAMPLING),
        const alignpool_tensor x = INPUT(50, 68, 256), y = OUTPUT(1000, 7, 7, 256))

PROGRAM(roi_pool, alignpool_roi_pool(&chain, &x, &BOXES, &y, SCALES[2], NULL),
        const alignpool_tensor x = INPUT(50, 68, 256), y = OUTPUT(1000, 7, 7, 256))

PROGRAM(multiscale_roi_align, alignpool_multiscale_roi_align(&chain, &pyramid, &BOXES, &y, &SAMPLING),
        const alignpool_tensor maps[4] = {INPUT(200, 272, 256), INPUT(100, 136, 256), INPUT(50, 68, 256),
                                          INPUT(25, 34, 256)};
        const alignpool_tensor y = OUTPUT(1000, 7, 7, 256);
        const alignpool_pyramid pyramid = {maps, SCALES, 4, 224, 4})
