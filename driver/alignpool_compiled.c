/* Compiled layers: checking their buffers, and putting those into their descriptors. */
#include "alignpool_compiled.h"
#include "alignpool_private.h"

#define BUFFERS (ALIGNPOOL_BOXES + 1)

/* The widths of the bus and of an address do not change a descriptor. */
static bool suits(const alignpool_build *planned, const alignpool_build *build) {
  bool same = planned->memory.pixel_cache_bytes == build->memory.pixel_cache_bytes;
#define SAME_FEATURE(member, bit, width) \
  same &= planned->features.member == build->features.member || bit == ALIGNPOOL_FEATURES_ADDRESS_BITS_SHIFT;
#define SAME_LIMIT(member, bit, width) same &= planned->limits.member == build->limits.member;
  ALIGNPOOL_FEATURES_FIELDS(SAME_FEATURE)
  ALIGNPOOL_LIMITS_FIELDS(SAME_LIMIT)
  return same;
}

static refusal claim_buffers(alignpool_chain *chain, const uint32_t *starts, const uint32_t *sizes) {
  for (int own = 0; own < BUFFERS; own++) {
    const bool is_written = own == ALIGNPOOL_OUTPUT || own == ALIGNPOOL_SCRATCH;
    if (!sizes[own]) continue;
    TRY(alignpool__claim(chain, starts[own], sizes[own], is_written ? TARGET : SOURCE));
    for (int other = 0; is_written && other < BUFFERS; other++) {
      const bool is_apart = starts[other] - starts[own] >= sizes[own] && starts[own] - starts[other] >= sizes[other];
      REQUIRE(other == own || !sizes[other] || is_apart, "the output or the scratch buffer overlaps another buffer");
    }
  }
  return NULL;
}

static refusal add_layer(alignpool_chain *chain, const alignpool_layer *layer, const alignpool_buffers *buffers) {
  const uint32_t count = layer->box_bytes ? buffers->count : 0;
  SUPPORT(suits(layer->build, &chain->build), "the layer was compiled for another build of the block");
  SUPPORT(!(count >> chain->build.limits.item_bits), "there are too many boxes for one job");
  uint32_t starts[BUFFERS], sizes[BUFFERS];
  for (int n = 0; n < ALIGNPOOL_MAX_INPUTS; n++) {
    starts[n] = buffers->inputs[n];
    sizes[n] = layer->input_bytes[n];
  }
  starts[ALIGNPOOL_OUTPUT] = buffers->output;
  sizes[ALIGNPOOL_OUTPUT] = multiply_add(layer->box_bytes ? count : 1, layer->output_bytes, 0);
  starts[ALIGNPOOL_SCRATCH] = buffers->scratch;
  sizes[ALIGNPOOL_SCRATCH] = layer->scratch_bytes;
  starts[ALIGNPOOL_BOXES] = buffers->boxes;
  sizes[ALIGNPOOL_BOXES] = count * layer->box_bytes;
  TRY(claim_buffers(chain, starts, sizes));
  if (layer->box_bytes) {
    REQUIRE((buffers->boxes | buffers->count_address) % 4 == 0, "boxes and their count must be aligned to 4");
    TRY(alignpool__claim(chain, buffers->count_address, 4, SOURCE));
  }

  for (const alignpool_ready_job *ready = layer->jobs; ready < layer->jobs + layer->job_count; ready++) {
    descriptor job;
    COPY(&job, ready->words);
    job.words[WORD_OF(SOURCE_ADDRESS)] += starts[ready->source];
    job.words[WORD_OF(TARGET_ADDRESS)] += starts[ready->target];
    if (layer->box_bytes) {
      PUT(&job, ITEMS, count);
      PUT(&job, BOXES_ADDRESS, buffers->boxes);
      PUT(&job, BOXES_COUNT_ADDRESS, buffers->count_address);
    }
    TRY(alignpool__append(chain, &job));
  }
  return NULL;
}

alignpool_error alignpool_add_layer(alignpool_chain *chain, const alignpool_layer *layer,
                                    const alignpool_buffers *buffers) {
  return alignpool__settle(chain, add_layer(chain, layer, buffers));
}
