/* The alignpool driver: freestanding C99, with no heap and no global state.
 *
 *   alignpool_open(&device, alignpool_mmio(registers));
 *   alignpool_chain_init(&chain, &device.build, descriptors, bus_address_of_descriptors, sizeof descriptors);
 *   alignpool_max_pool(&chain, &input, &output, &(alignpool_pool){.kernel = {2, 2}});
 *   alignpool_run(&device, &chain, &result);
 *
 * An operator only appends descriptors to a chain. It touches no tensor and no register, so a network's chains can
 * be built once and run for every frame. Unless stated, 0 in a parameter struct is the usual default.
 *
 * Addresses are as the block sees them, less the bits in `address_high`. The driver does no cache maintenance:
 * before a start, clean the descriptors, inputs, boxes and outputs; after the end, invalidate the outputs.
 */
#ifndef ALIGNPOOL_H
#define ALIGNPOOL_H

#include "alignpool_regs.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  ALIGNPOOL_OK = 0,
  ALIGNPOOL_BAD_ARGUMENT, /* an operator refused; the chain is as it was, and its `problem` says why */
  ALIGNPOOL_UNSUPPORTED,  /* likewise, but a larger build might accept */
  ALIGNPOOL_CHAIN_FULL,   /* likewise */
  ALIGNPOOL_NO_DEVICE,    /* IDENTITY is not that of this driver's block */
  ALIGNPOOL_BUSY,         /* a chain is running */
  ALIGNPOOL_FAULTED,      /* the chain ended early; see the result's `fault` */
  ALIGNPOOL_WRONG_RESULT  /* a self-test did not get its known answer */
} alignpool_error;

typedef struct {
  alignpool_features features;
  alignpool_limits limits;
  alignpool_memory memory;
} alignpool_build;

/* ---- Tensors and boxes ---- */

typedef struct {
  int32_t y, x;
} alignpool_pair;

/* NHWC, of int8 or uint8, at most 65,536 pixels each way. The address and the strides are in bytes; in a build
 * without `byte_addresses` they are multiples of its lanes. Only a pixel's `channels` bytes are written.
 * An operator's output must share no byte with its input. */
typedef struct {
  uint32_t address, pixel_stride, row_stride, image_stride;
  int32_t images, height, width, channels;
  bool is_unsigned;
  int32_t zero_point;
  float scale; /* 0 in an output: the input's. An input may then leave it 0, unless an activation needs it. */
} alignpool_tensor;

/* An int8 tensor as frameworks store it: no gaps, at any address. Where its pixels are not whole words, it needs a
 * build with `byte_addresses`. */
alignpool_tensor alignpool_contiguous(uint32_t address, int32_t images, int32_t height, int32_t width,
                                      int32_t channels);

/* An int8 tensor whose pixels are padded to whole words, as any build takes. It fills images × image_stride bytes. */
alignpool_tensor alignpool_dense(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width, int32_t channels);

/* One channel at a byte a pixel, in padded rows. Without `byte_addresses`, input and output must both be planes, and
 * the windows single columns or the pairs of neighbouring ones, such as 2 × 2 with stride 2. */
alignpool_tensor alignpool_plane(const alignpool_build *build, uint32_t address, int32_t images, int32_t height,
                                 int32_t width);

/* Each box is the int32s `[image,] x1, y1, x2, y2` in image pixels. Any bits are safe: a box past a limit gives real
 * zero and sets the result's `bad_box`. The output tensor has one image for each box. */
typedef struct {
  uint32_t address;             /* a multiple of 4 */
  uint32_t stride;              /* bytes from box to box; 0: no gap */
  uint32_t count_address;       /* if not 0, a uint32 there limits the number of boxes when the chain runs */
  bool indexed;                 /* a box starts with its image's index; needed if the input has several */
  alignpool_pair fraction_bits; /* of the coordinates, 0 to 30, best 16; a word must be within ±2^30 */
} alignpool_boxes;

/* ---- Parameters ---- */

typedef enum { ALIGNPOOL_LINEAR = 0, ALIGNPOOL_RELU, ALIGNPOOL_RELU6, ALIGNPOOL_RELU_N1_TO_1 } alignpool_activation;

/* Fused into every operator: the activation, in real units, and then the clip, in output codes. */
typedef struct {
  alignpool_activation activation;
  bool clip;
  int32_t low, high;
} alignpool_bounds;

typedef struct {
  alignpool_pair kernel;
  alignpool_pair stride;        /* 0: the kernel */
  alignpool_pair dilation;      /* 0: 1 */
  alignpool_pair before, after; /* padding */
  bool same;                    /* TensorFlow's "same" padding, in place of `before` and `after` */
  bool ceil_mode;
  bool count_include_pad;      /* for averages */
  alignpool_rounding rounding; /* for averages; not RESCALE, which the driver picks where it is needed */
  alignpool_bounds bounds;
  /* Optional: two buffers of `scratch_bytes` each, about the input's size. With them a maximum such as 9 × 9 runs
   * as several passes where that is faster. */
  uint32_t scratch[2], scratch_bytes;
} alignpool_pool;

/* There is no default: frameworks differ, and a wrong guess is a silent shift of half a cell. */
typedef enum { ALIGNPOOL_UNALIGNED = 1, ALIGNPOOL_ALIGNED } alignpool_alignment;

typedef struct {
  float y, x;
} alignpool_scale;

typedef struct {
  alignpool_alignment alignment;
  alignpool_pair sampling_ratio; /* 0 or less: adaptive */
  bool max;                      /* the largest sample of a bin, not the mean */
  alignpool_bounds bounds;
} alignpool_sampling;

/* Maps in any order, each with its own quantisation and spatial scale. torchvision's canonical values are 224 and 4. */
typedef struct {
  const alignpool_tensor *maps;
  const alignpool_scale *spatial_scales;
  int32_t levels;
  float canonical_size;
  int32_t canonical_level;
} alignpool_pyramid;

/* Where output i of a resize lies on the input, for a factor s from n cells to m. There is no default either. */
typedef enum {
  ALIGNPOOL_HALF_PIXEL = 1, /* (i + 1/2) / s - 1/2 */
  ALIGNPOOL_ASYMMETRIC,     /* i / s */
  ALIGNPOOL_ALIGN_CORNERS   /* i (n - 1) / (m - 1) */
} alignpool_coordinates;

typedef enum {
  ALIGNPOOL_BILINEAR = 0,
  ALIGNPOOL_NEAREST, /* NEAREST_FLOOR with ASYMMETRIC coordinates, otherwise NEAREST_HALF_UP */
  ALIGNPOOL_NEAREST_FLOOR,
  ALIGNPOOL_NEAREST_CEIL,
  ALIGNPOOL_NEAREST_HALF_UP,
  ALIGNPOOL_NEAREST_HALF_DOWN
} alignpool_interpolation;

typedef struct {
  alignpool_coordinates coordinates;
  alignpool_interpolation mode;
  alignpool_scale scale_factor; /* s; 0: m / n. Otherwise m must be floor(n × s), as far as a float can tell. */
  alignpool_bounds bounds;
} alignpool_resizing;

/* ---- Chains ---- */

/* Only `count` and `problem` are for the caller to read. */
typedef struct {
  uint32_t count;      /* descriptors so far */
  const char *problem; /* why the last operator refused */
  alignpool_build build;
  uint8_t *memory;
  uint32_t address, capacity, last_address;
  uint32_t first_written, last_written;
  uint32_t settled_count, settled_first, settled_last; /* as they were before the operator under way */
} alignpool_chain;

/* An empty chain in `bytes` of `memory`, which the block sees at `address`, a multiple of 128. Most layers take one
 * descriptor of 128 bytes; a pyramid takes one a level, a clip up to three, and a pool with a dilation, few channels
 * or scratch buffers may take dozens. */
alignpool_error alignpool_chain_init(alignpool_chain *chain, const alignpool_build *build, void *memory,
                                     uint32_t address, uint32_t bytes);

/* The output height and width of a pool, or 0 × 0 if the parameters give none. */
alignpool_pair alignpool_pool_size(const alignpool_tensor *input, const alignpool_pool *pool);

alignpool_error alignpool_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool);
alignpool_error alignpool_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                   const alignpool_tensor *output, const alignpool_pool *pool);

/* In the rest, the output's height and width give the number of bins or samples. `bounds` may be NULL. */
alignpool_error alignpool_adaptive_max_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, const alignpool_bounds *bounds);
/* The same with scratch buffers. Of `pool`, it reads only those and the bounds. */
alignpool_error alignpool_adaptive_max_pool_in_passes(alignpool_chain *chain, const alignpool_tensor *input,
                                                      const alignpool_tensor *output, const alignpool_pool *pool);
alignpool_error alignpool_adaptive_avg_pool(alignpool_chain *chain, const alignpool_tensor *input,
                                            const alignpool_tensor *output, alignpool_rounding rounding,
                                            const alignpool_bounds *bounds);
alignpool_error alignpool_clip(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                               const alignpool_bounds *bounds);
alignpool_error alignpool_resize(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_tensor *output,
                                 const alignpool_resizing *resizing);
alignpool_error alignpool_roi_align(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                    const alignpool_tensor *output, alignpool_scale spatial_scale,
                                    const alignpool_sampling *sampling);
alignpool_error alignpool_multiscale_roi_align(alignpool_chain *chain, const alignpool_pyramid *pyramid,
                                               const alignpool_boxes *boxes, const alignpool_tensor *output,
                                               const alignpool_sampling *sampling);
alignpool_error alignpool_roi_pool(alignpool_chain *chain, const alignpool_tensor *input, const alignpool_boxes *boxes,
                                   const alignpool_tensor *output, alignpool_scale spatial_scale,
                                   const alignpool_bounds *bounds);

/* ---- The device ---- */

/* The way to the registers. `write` must not overtake earlier stores to memory or earlier writes, nor later loads
 * overtake `read`. A write may be posted: a later `read` may pass it. */
typedef struct {
  uint32_t (*read)(void *context, uint32_t offset);
  void (*write)(void *context, uint32_t offset, uint32_t value);
  void *context;
} alignpool_bus;

/* Plain volatile accesses, fenced by ALIGNPOOL_BARRIER(): see alignpool_barrier.h. */
alignpool_bus alignpool_mmio(uintptr_t base);

/* Keep one for each block, in writable memory, and pass it by pointer: starting and polling update `awaited`. */
typedef struct {
  alignpool_bus bus;
  alignpool_build build;
  uint32_t address_high; /* bits 32 and up of every address; 0 after `alignpool_open` */
  bool interrupt;        /* raise `irq` at the end of a chain; false after `alignpool_open` */
  volatile bool awaited; /* the driver's own: a chain was started, and no poll has seen its `done` yet */
} alignpool_device;

typedef struct {
  alignpool_fault fault;
  uint32_t descriptor; /* the address of the job that ran last */
  bool bad_box;
  uint32_t cycles, words_read, words_written; /* the last two count bus beats */
  uint64_t bytes_read, bytes_written;         /* beats × the bus's width */
} alignpool_result;

alignpool_error alignpool_open(alignpool_device *device, alignpool_bus bus);

/* Also narrows the block's write window to the span of the chain's outputs. The chain must not be empty. */
alignpool_error alignpool_start(const alignpool_device *device, const alignpool_chain *chain);

/* ALIGNPOOL_BUSY from a start until the block reports that chain done. Then it lowers `irq` and fills in `result`,
 * which may be NULL. Later calls give the same answer, so a shared interrupt's handler may call it at any time.
 * A chain that a reset cut short is never done: start another, or open the device again. */
alignpool_error alignpool_poll(const alignpool_device *device, alignpool_result *result);

/* The items that the chain has begun: images, or boxes once for each tile. Always 0 without a pixel cache. */
uint32_t alignpool_progress(const alignpool_device *device);

/* Asks the block to stop. Its buffers stay in use until `alignpool_poll` no longer says ALIGNPOOL_BUSY. */
void alignpool_abort(const alignpool_device *device);

/* Starts the chain, and polls until it has ended. */
alignpool_error alignpool_run(const alignpool_device *device, const alignpool_chain *chain, alignpool_result *result);

#ifdef __cplusplus
}
#endif

#endif
