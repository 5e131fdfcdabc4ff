#include <generated/mem.h>
#include <stdio.h>
#include <string.h>

#include "job.h"
#include "options.h"

enum { MOST_BYTES = 1 << 16, GUARD_BYTES = 128, UNWRITTEN = 0x5a };

static uint8_t descriptors[4][ALIGNPOOL_DESCRIPTOR_BYTES] IN_DRAM;
static int8_t buffer[GUARD_BYTES + MOST_BYTES + GUARD_BYTES] IN_DRAM;
static int8_t *const output = buffer + GUARD_BYTES;

static void erase(const job *job) { memset(buffer, UNWRITTEN, job->bytes + 2 * GUARD_BYTES); }

/* The bytes of the output that are further than `tolerance` from the expected ones, and those written beside it. */
static int count_wrong(const job *job, int tolerance) {
  const int8_t *expected = job->expected;
  int wrong = 0;
  for (size_t index = 0; index < job->bytes; index++) {
    const int error = output[index] - expected[index];
    wrong += error > tolerance || -error > tolerance;
  }
  for (int index = 0; index < GUARD_BYTES; index++)
    wrong += (buffer[index] != UNWRITTEN) + (output[job->bytes + index] != UNWRITTEN);
  return wrong;
}

static alignpool_error new_chain(alignpool_chain *chain) {
  return alignpool_chain_init(chain, &block.build, descriptors, ADDRESS(descriptors), sizeof descriptors);
}

bool check_job(const job *job) {
  if (job->bytes > MOST_BYTES) return printf("%s: its result is too large\n", job->name), false;

  alignpool_chain chain;
  uint32_t init_cycles, loop_cycles;
  alignpool_error refusal;
  TIME(init_cycles, refusal = new_chain(&chain));
  if (refusal || job->append(&chain, ADDRESS(output)))
    return printf("%s: refused: %s\n", job->name, chain.problem), false;

  alignpool_result result = {0};
  erase(job);
  if (block_run(&chain, &result)) return printf("%s: fault %d\n", job->name, (int)result.fault), false;
  if (!strcmp(job->name, SPOILT_JOB)) output[job->bytes / 2] ^= 1;
  const int wrong = count_wrong(job, 0);

  erase(job);
  TIME(loop_cycles, job->loop(output));
  const int loop_wrong = count_wrong(job, job->loop_tolerance);

  printf("%s: %d of %d bytes wrong, block %lu cycles, C loop %lu (%lu times as many)\n", job->name, wrong,
         (int)job->bytes, result.cycles, loop_cycles, loop_cycles / result.cycles);
  printf("  processor cycles: chain_init %lu, start %lu, poll %lu, each flush %lu\n", init_cycles,
         block_last_costs.start, block_last_costs.poll, block_last_costs.flush);
  if (loop_wrong) printf("  the C loop has %d bytes wrong\n", loop_wrong);
  return !wrong && !loop_wrong;
}

/* An output beyond the DRAM must be a fault. LiteDRAM alone would wrap it around, onto `output`. */
bool check_stray_write(void) {
  alignpool_chain chain;
  alignpool_result result = {0};
  erase(&pool);
  if (!new_chain(&chain) && !pool.append(&chain, ADDRESS(output) + MAIN_RAM_SIZE)) block_run(&chain, &result);
  int written = 0;
  for (size_t index = 0; index < pool.bytes; index++) written += output[index] != UNWRITTEN;
  const bool faulted = result.fault == ALIGNPOOL_FAULT_WRITE_ERROR;
  printf("an output beyond the DRAM: %s, %d bytes written\n", faulted ? "write error" : "no write error", written);
  return faulted && !written;
}
