/* What the example needs of its system. run_on_rtl.py supplies it from the simulator. */
#ifndef PLATFORM_H
#define PLATFORM_H

#include <stddef.h>

#include "alignpool.h"

typedef struct {
  alignpool_bus registers;                       /* on a chip: alignpool_mmio(base) */
  uint32_t (*bus_address)(const void *pointer);  /* where the block sees that byte */
  void (*clean)(const void *start, size_t size); /* write the data cache back to memory */
  void (*invalidate)(void *start, size_t size);  /* drop the data cache's copy */
} platform;

/* Returns 0 if the results are right. `memory` is 8 KiB that the block can reach, aligned to 128 bytes. */
int example(const platform *soc, void *memory);

#endif
