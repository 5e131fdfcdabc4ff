/* Descriptors in memory. */
#include "alignpool_private.h"

/* Descriptors are little-endian. Where the processor is not, or the memory is not aligned, they go byte by byte. */
static void store(uint8_t *bytes, const uint32_t *words, size_t count) {
  const uint32_t one = 1;
  if (*(const uint8_t *)&one && (uintptr_t)bytes % 4 == 0) alignpool__copy((void *)bytes, words, count);
  else for (size_t index = 0; index < 4 * count; index++) bytes[index] = (uint8_t)(words[index / 4] >> index % 4 * 8);
}

static uint8_t *slot(const alignpool_chain *chain, uint32_t index) {
  return chain->memory + index * ALIGNPOOL_DESCRIPTOR_BYTES;
}

/* Sets `next` in the chain's last descriptor, if it has one. */
static void link(const alignpool_chain *chain, uint32_t next) {
  if (chain->count) store(slot(chain, chain->count - 1) + 4 * WORD_OF(NEXT), &next, 1);
}

void alignpool__clear(descriptor *job) {
  for (int word = 0; word < DESCRIPTOR_WORDS; word++) job->words[word] = 0;
}

/* Goes through the channels, and then on to the next items. A layer without items has one share too. */
bool alignpool__next_share(const alignpool_build *build, share *part, int32_t items, int32_t channels) {
  part->first_channel += part->channels;
  if (part->first_channel == channels) {
    part->first_channel = 0;
    part->first_item += part->items;
    if (part->first_item == items) return false;
  }
  part->channels = lesser(channels - part->first_channel, most_channels(build, channels));
  part->items = lesser(items - part->first_item, power_of_two(build->limits.item_bits) - 1);
  return true;
}

/* Gives the job its share of the items and channels, and stores it. Its addresses are already those of the share. */
refusal alignpool__append(alignpool_chain *chain, descriptor *job, const share *part) {
  if (chain->count == chain->capacity) return CHAIN_FULL "the chain is full";
  PUT(job, CHANNELS, part->channels);
  PUT(job, ITEMS, part->items);
  /* A tensor lies within the address space, so a stride beyond it is one that the job never takes. */
  for (int word = WORD_OF(SOURCE_ADDRESS); word <= WORD_OF(TARGET_ITEM_STRIDE); word++)
    job->words[word] &= chain->last_address;
  store(slot(chain, chain->count), job->words, DESCRIPTOR_WORDS);
  link(chain, chain->address + chain->count * ALIGNPOOL_DESCRIPTOR_BYTES);
  chain->count++;
  return NULL;
}

/* Ends an operator. After a refusal, none of its jobs stays in the chain. */
alignpool_error alignpool__settle(alignpool_chain *chain, refusal refused) {
  if (!refused) {
    chain->settled_count = chain->count;
    chain->settled_first = chain->first_written;
    chain->settled_last = chain->last_written;
    chain->problem = "";
    return ALIGNPOOL_OK;
  }
  chain->count = chain->settled_count;
  chain->first_written = chain->settled_first;
  chain->last_written = chain->settled_last;
  chain->problem = refused + 1;
  link(chain, 0);
  return (alignpool_error)refused[0];
}

alignpool_error alignpool_chain_init(alignpool_chain *chain, const alignpool_build *build, void *memory,
                                     uint32_t address, uint32_t bytes) {
  chain->count = chain->settled_count = chain->last_written = chain->settled_last = 0;
  chain->first_written = chain->settled_first = UINT32_MAX;
  chain->memory = memory;
  chain->address = address;
  chain->last_address = UINT32_MAX >> greater(32 - (int32_t)build->features.address_bits, 0);
  const bool fits = address % ALIGNPOOL_DESCRIPTOR_BYTES == 0 && (!bytes || is_reachable(chain, address, bytes));
  chain->capacity = fits ? bytes / ALIGNPOOL_DESCRIPTOR_BYTES : 0;
  chain->problem = fits ? "" : "a chain must be in reach, at a multiple of 128";
  chain->build = *build;
  return fits ? ALIGNPOOL_OK : ALIGNPOOL_BAD_ARGUMENT;
}
