/* Layers that `alignpool compile` has planned. Their descriptors are ready, but for addresses and a count of boxes.
 *
 *   alignpool_add_layer(&chain, &unet_layer_down, &(alignpool_buffers){.inputs = {x}, .output = y});
 *   alignpool_run(&device, &chain, &result);
 *
 * A chain may mix such layers with the driver's operators. Tensors are NHWC with no padding, at any address.
 */
#ifndef ALIGNPOOL_COMPILED_H
#define ALIGNPOOL_COMPILED_H

#include <stddef.h>

#include "alignpool.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ALIGNPOOL_MAX_INPUTS 8

/* Addresses as the block sees them. A layer ignores the members that it has no use for. */
typedef struct {
  uint32_t inputs[ALIGNPOOL_MAX_INPUTS]; /* one map, or those of a pyramid from the finest on */
  uint32_t output;
  uint32_t scratch;       /* for results between the passes of a long maximum */
  uint32_t boxes;         /* a multiple of 4 */
  uint32_t count;         /* of boxes */
  uint32_t count_address; /* if not 0, a uint32 there limits the count when the chain runs */
} alignpool_buffers;

/* A layer's buffers by number: ALIGNPOOL_INPUT + n is `inputs[n]`. */
enum { ALIGNPOOL_INPUT, ALIGNPOOL_OUTPUT = ALIGNPOOL_MAX_INPUTS, ALIGNPOOL_SCRATCH, ALIGNPOOL_BOXES };

/* A descriptor whose source and target addresses count from the starts of those buffers. */
typedef struct {
  uint32_t source, target;
  uint32_t words[ALIGNPOOL_DESCRIPTOR_BYTES / 4];
} alignpool_ready_job;

typedef struct {
  const char *name; /* as in the model, in UTF-8 */
  const alignpool_build *build;
  uint32_t input_bytes[ALIGNPOOL_MAX_INPUTS]; /* 0 past the last input */
  uint32_t output_bytes;                      /* for each box, if it has boxes */
  uint32_t scratch_bytes;
  uint32_t box_bytes; /* 0 if it has no boxes */
  uint32_t job_count;
  const alignpool_ready_job *jobs;
} alignpool_layer;

/* Appends a layer's descriptors. It refuses, as an operator does, a block of another build, and an output or scratch
 * buffer that shares a byte with another buffer. */
alignpool_error alignpool_add_layer(alignpool_chain *chain, const alignpool_layer *layer,
                                    const alignpool_buffers *buffers);

/* ---- The self-test ---- */

/* A layer's inputs are made up from their channel count. `crc` is the CRC-32 of its result in the golden model. */
typedef struct {
  const alignpool_layer *layer;
  uint32_t channels, crc, count;
  const int32_t *boxes;
} alignpool_known_answer;

/* Memory that the test may overwrite. Without a data cache, `clean` and `invalidate` may be NULL. */
typedef struct {
  void *memory;
  uint32_t address; /* where the block sees it: a multiple of 128 */
  uint32_t bytes;
  void (*clean)(const void *start, size_t size);
  void (*invalidate)(void *start, size_t size);
} alignpool_test_memory;

/* Runs each layer in turn, and stops at the first that fails. `failed`, unless NULL, is then set to that layer. */
alignpool_error alignpool_check_answers(const alignpool_device *device, const alignpool_known_answer *answers,
                                        uint32_t count, const alignpool_test_memory *memory,
                                        const alignpool_layer **failed);

#ifdef __cplusplus
}
#endif

#endif
