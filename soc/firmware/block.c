#include "block.h"

#include <generated/csr.h>
#include <generated/mem.h>
#include <irq.h>
#include <system.h>

alignpool_device block;
block_costs block_last_costs;

static volatile alignpool_error state;
static alignpool_result *awaited_result;

uint32_t cycles_now(void) {
  timer0_update_value_write(1);
  return ~timer0_value_read(); /* the timer counts down */
}

static void on_interrupt(void) { TIME(block_last_costs.poll, state = alignpool_poll(&block, awaited_result)); }

/* VexRiscv's data cache writes through, so it is only emptied. LiteX flushes the L2 cache by reading other lines into
 * it, and those reads must not hit in the data cache, which therefore goes first. */
void flush_caches(void) {
  flush_cpu_dcache();
  flush_l2_cache();
}

alignpool_error block_open(void) {
  timer0_en_write(0);
  timer0_load_write(UINT32_MAX);
  timer0_reload_write(UINT32_MAX);
  timer0_en_write(1);

  const alignpool_error error = alignpool_open(&block, alignpool_mmio(ALIGNPOOL_BASE));
  block.interrupt = true;
  irq_attach(ALIGNPOOL_INTERRUPT, on_interrupt);
  irq_setmask(irq_getmask() | 1 << ALIGNPOOL_INTERRUPT);
  return error;
}

alignpool_error block_run(const alignpool_chain *chain, alignpool_result *result) {
  alignpool_error refusal;
  awaited_result = result;
  state = ALIGNPOOL_BUSY;
  TIME(block_last_costs.flush, flush_caches());
  TIME(block_last_costs.start, refusal = alignpool_start(&block, chain));
  if (refusal) return refusal;
  while (state == ALIGNPOOL_BUSY) continue;
  flush_caches();
  return state;
}
