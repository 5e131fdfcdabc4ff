/* The processor's cycles in each of the driver's operators. The usual max pools must keep to a budget. */
#include <generated/soc.h>
#include <stdio.h>
#include <string.h>
#include <system.h>

#include "job.h"
#include "tiny_layers.h"

#define BUDGETED "max_pool" /* the start of their names */
enum { MOST_CYCLES = 10000, MOST_LANES = 32 }; /* on more lanes, 24 channels are few, and need a search */

static uint8_t descriptors[32][ALIGNPOOL_DESCRIPTOR_BYTES] IN_DRAM;
static alignpool_chain chain;
static uint32_t cycles[2];

/* LiteX's flush would fill the L2 cache with the start of the DRAM, where this program is. */
static void empty_caches(void) {
  static volatile uint32_t filler[2 * CONFIG_L2_SIZE / sizeof(uint32_t)] IN_DRAM;
  flush_cpu_dcache();
  for (int index = 0; index < COUNT(filler); index++) (void)filler[index];
  flush_cpu_dcache();
  flush_cpu_icache();
}

/* The first call fetches all its code from the DRAM. The second finds what the caches could keep, since a
 * volatile count keeps the loop from being unrolled. */
#define CALL(name, call, ...)                                                                          \
  static alignpool_error time_##name(void) {                                                           \
    alignpool_error error = ALIGNPOOL_OK;                                                              \
    __VA_ARGS__;                                                                                       \
    alignpool_chain_init(&chain, &block.build, descriptors, ADDRESS(descriptors), sizeof descriptors); \
    empty_caches();                                                                                    \
    for (volatile int turn = 0; turn < 2 && !error; turn++) TIME(cycles[turn], error = call);          \
    return error;                                                                                      \
  }
#include "calls.inc"
CALL(compiled_layer, alignpool_add_layer(&chain, &tiny_layer_pooled, &buffers),
     const alignpool_buffers buffers = {.inputs = {0x1000000}, .output = 0x8000000})
#undef CALL

static bool report(const char *name, alignpool_error error) {
  if (error) return printf("%s: refused: %s\n", name, chain.problem), false;
  const bool has_budget = !strncmp(name, BUDGETED, strlen(BUDGETED)) && block.build.features.lanes <= MOST_LANES;
  const bool is_late = has_budget && cycles[0] > MOST_CYCLES;
  printf("  %s: %lu, again %lu%s\n", name, cycles[0], cycles[1], is_late ? " (over its budget)" : "");
  return !is_late;
}

bool check_timing(void) {
  bool passed = true;
  printf("processor cycles to build descriptors, from empty caches:\n");
#define CALL(name, ...) passed &= report(#name, time_##name());
#include "calls.inc"
  CALL(compiled_layer)
  return passed;
}
