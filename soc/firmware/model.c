/* The self-test that `alignpool compile` wrote for the model in soc/model.py. */
#include <stdio.h>

#include "job.h"
#include "tiny_layers.h"

static uint8_t spare[TINY_SELF_TEST_BYTES] IN_DRAM;

static void clean(const void *start, size_t size) { flush_caches(); }
static void invalidate(void *start, size_t size) { flush_caches(); }

bool check_model(void) {
  const alignpool_test_memory memory = {spare, ADDRESS(spare), sizeof spare, clean, invalidate};
  const alignpool_layer *failed;
  block.interrupt = false; /* the self-test polls */
  const alignpool_error error = tiny_self_test(&block, &memory, &failed);
  block.interrupt = true;
  if (error) printf("compiled model: error %d in layer %s\n", error, failed->name);
  else printf("compiled model: all %u layers give their known answers\n", TINY_LAYERS);
  return !error;
}
