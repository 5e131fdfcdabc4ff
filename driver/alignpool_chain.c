/* Descriptors in memory. */
#include "alignpool_private.h"

ALWAYS_INLINE uint8_t *slot(const alignpool_chain *chain, uint32_t index) {
  return chain->memory + index * ALIGNPOOL_DESCRIPTOR_BYTES;
}

/* Descriptors are little-endian. */
ALWAYS_INLINE void store_bytes(uint8_t *bytes, const uint32_t *words, size_t size) {
  while (size--) bytes[size] = (uint8_t)(words[size / 4] >> size % 4 * 8);
}

/* Sets `next` in the descriptor before `later`. */
ALWAYS_INLINE void link(uint8_t *later, uint32_t next) {
  store_bytes(later - ALIGNPOOL_DESCRIPTOR_BYTES + 4 * WORD_OF(NEXT), &next, sizeof next);
}

refusal alignpool__append(alignpool_chain *chain, descriptor *job) {
  const uint32_t index = chain->count, one = 1;
  uint8_t *const bytes = slot(chain, index);
  if (index == chain->capacity) return CHAIN_FULL "the chain is full";
  chain->count++;
  /* A tensor lies within the address space, so a stride beyond it is one that the job never takes. */
  if (chain->last_address < UINT32_MAX)
    for (int word = WORD_OF(SOURCE_ADDRESS); word <= WORD_OF(TARGET_ITEM_STRIDE); word++)
      job->words[word] &= chain->last_address;
  if (index) link(bytes, chain->address + index * ALIGNPOOL_DESCRIPTOR_BYTES);
  if (!*(const uint8_t *)&one || (uintptr_t)bytes % 4) {
    store_bytes(bytes, job->words, sizeof *job);
    return NULL;
  }
  /* The processor is little-endian too, and the memory is aligned. */
  any_word *words = (void *)bytes;
  const uint32_t *word = job->words;
  do {
    const uint32_t first = *word++, second = *word++;
    *words++ = first;
    *words++ = second;
  } while (word < job->words + DESCRIPTOR_WORDS);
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
  if (chain->count) link(slot(chain, chain->count), 0);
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
