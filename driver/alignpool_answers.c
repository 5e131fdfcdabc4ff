/* The self-test of compiled layers. alignpool/compiler/answers.py makes up the same inputs. */
#include "alignpool_compiled.h"

/* Seven bits that look random. */
static uint32_t scrambled(uint32_t number) {
  number *= 0x9E3779B1u;
  return (number ^ number >> 15) * 0x85EBCA6Bu >> 25;
}

/* Each channel has a level of its own, so that even a global pool has an answer that depends on it. */
static void fill(uint8_t *bytes, uint32_t size, uint32_t channels, uint32_t seed) {
  for (uint32_t index = 0, channel = 0; index < size; index++) {
    bytes[index] = (uint8_t)(scrambled(index + (seed << 28)) + scrambled(~channel));
    if (++channel == channels) channel = 0;
  }
}

static uint32_t crc32(const uint8_t *bytes, uint32_t size) {
  uint32_t crc = UINT32_MAX;
  while (size--) {
    crc ^= *bytes++;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
  }
  return ~crc;
}

/* The address of the next buffer. Each starts where a descriptor could, and so on a line of most caches. */
static uint32_t take(const alignpool_test_memory *memory, uint64_t *used, uint32_t size) {
  const uint32_t address = memory->address + (uint32_t)*used;
  *used = (*used + size + ALIGNPOOL_DESCRIPTOR_BYTES - 1) & ~(uint64_t)(ALIGNPOOL_DESCRIPTOR_BYTES - 1);
  return address;
}

static uint8_t *at(const alignpool_test_memory *memory, uint32_t address) {
  return (uint8_t *)memory->memory + (address - memory->address);
}

static alignpool_error check(const alignpool_device *device, const alignpool_known_answer *answer,
                             const alignpool_test_memory *memory) {
  const alignpool_layer *layer = answer->layer;
  const uint32_t chain_bytes = layer->job_count * ALIGNPOOL_DESCRIPTOR_BYTES;
  const uint32_t box_bytes = answer->count * layer->box_bytes;
  const uint32_t output_bytes = (layer->box_bytes ? answer->count : 1) * layer->output_bytes;
  uint64_t used = chain_bytes;
  alignpool_buffers buffers = {.count = answer->count};
  for (int n = 0; n < ALIGNPOOL_MAX_INPUTS; n++) buffers.inputs[n] = take(memory, &used, layer->input_bytes[n]);
  buffers.output = take(memory, &used, output_bytes);
  buffers.scratch = take(memory, &used, layer->scratch_bytes);
  buffers.boxes = take(memory, &used, box_bytes);
  if (used > memory->bytes) return ALIGNPOOL_BAD_ARGUMENT;

  for (uint32_t n = 0; n < ALIGNPOOL_MAX_INPUTS; n++) {
    fill(at(memory, buffers.inputs[n]), layer->input_bytes[n], answer->channels, n);
  }
  uint8_t *const output = at(memory, buffers.output), *const boxes = at(memory, buffers.boxes);
  for (uint32_t index = 0; index < output_bytes; index++) output[index] = 0; /* or an old result could pass */
  for (uint32_t index = 0; index < box_bytes; index++) {
    boxes[index] = (uint8_t)((uint32_t)answer->boxes[index / 4] >> index % 4 * 8);
  }

  alignpool_chain chain;
  alignpool_error error = alignpool_chain_init(&chain, &device->build, memory->memory, memory->address, chain_bytes);
  if (error || (error = alignpool_add_layer(&chain, layer, &buffers))) return error;
  if (memory->clean) memory->clean(memory->memory, (size_t)used);
  if ((error = alignpool_run(device, &chain, NULL))) return error;
  if (memory->invalidate) memory->invalidate(output, output_bytes);
  return crc32(output, output_bytes) == answer->crc ? ALIGNPOOL_OK : ALIGNPOOL_WRONG_RESULT;
}

alignpool_error alignpool_check_answers(const alignpool_device *device, const alignpool_known_answer *answers,
                                        uint32_t count, const alignpool_test_memory *memory,
                                        const alignpool_layer **failed) {
  for (const alignpool_known_answer *answer = answers; answer < answers + count; answer++) {
    const alignpool_error error = check(device, answer, memory);
    if (error && failed) *failed = answer->layer;
    if (error) return error;
  }
  return ALIGNPOOL_OK;
}
