/* The block in a LiteX SoC: its interrupt, the caches, and a clock to time it by. */
#ifndef BLOCK_H
#define BLOCK_H

#include <stddef.h>

#include "alignpool.h"

/* For a buffer that the block writes, or descriptors: in the DRAM, on cache lines of its own, and not cleared. */
#define IN_DRAM __attribute__((section(".bss.dram"), aligned(ALIGNPOOL_DESCRIPTOR_BYTES)))

/* The block sees the DRAM at the processor's addresses. */
#define ADDRESS(pointer) ((uint32_t)(pointer))

extern alignpool_device block;

/* The processor's cycles in each part of the last `block_run`. */
typedef struct {
  uint32_t flush, start, poll;
} block_costs;
extern block_costs block_last_costs;

/* Opens `block`, attaches its interrupt, and starts the clock. */
alignpool_error block_open(void);

/* Hands the DRAM to the block, starts the chain, waits for its interrupt, and takes the DRAM back. */
alignpool_error block_run(const alignpool_chain *chain, alignpool_result *result);

/* Writes back and empties the data cache and L2, whole: LiteX has no call for a range. */
void flush_caches(void);

uint32_t cycles_now(void);

/* Runs `statement`, and stores its cycles. */
#define TIME(cycles, statement)          \
  do {                                   \
    const uint32_t begun = cycles_now(); \
    statement;                           \
    cycles = cycles_now() - begun;       \
  } while (0)

#endif
