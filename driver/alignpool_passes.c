/* A long maximum as a chain of short ones: 9 × 9 is 5 × 5 twice, and 5 × 5 slides without reading a pixel again. */
#include "alignpool_windows.h"

static uint64_t steps(const alignpool_windows *w, int32_t taps) {
  const int32_t separately = w->outputs * lesser(most_cells(w), w->size);
  return (uint64_t)(most_cells(w) <= taps ? greater(lesser(separately, w->size), w->outputs) : separately);
}

static uint64_t estimate_cycles(const alignpool_windows pass[2], uint64_t words, int32_t taps) {
  return ALIGNPOOL_JOB_CYCLES + steps(&pass[0], taps) * steps(&pass[1], taps) * words;
}

static bool rereads(const alignpool_windows *w, int32_t taps) {
  return overlap(w) && w->kernel > taps && taps > 1 && w->unit == 1 && w->dilation == 1;
}

/* Returns a pass that slides, and leaves in `rest` what is still to do on its result. */
static alignpool_windows peel(alignpool_windows *rest, int32_t taps) {
  alignpool_windows pass = *rest;
  if (!rereads(rest, taps)) {
    *rest = identity(rest->outputs);
    return pass;
  }
  rest->kernel -= taps - 1;
  /* The fewest short windows that cover the map and leave none of the remaining windows empty. */
  const int32_t first = lesser(0, rest->origin + rest->kernel - 1);
  const int32_t last = greater(greater(rest->size - taps, first_cell(rest, rest->outputs - 1)), first);
  pass = identity(rest->size);
  pass.kernel = taps;
  pass.origin = first;
  pass.outputs = rest->size = last - first + 1;
  rest->origin -= first;
  return pass;
}

/* How many passes to peel off, among the plans whose results fit the scratch buffers. */
static int32_t cheapest_plan(const alignpool_build *build, const alignpool_tensor *input,
                             const alignpool_windows windows[2], uint32_t scratch_bytes) {
  const int32_t taps = (int32_t)build->features.taps;
  const uint64_t words = (uint64_t)input->images * (uint64_t)words_of(build, input->channels);
  alignpool_windows rest[2] = {windows[0], windows[1]};
  uint64_t spent = 0, least = estimate_cycles(rest, words, taps);
  int32_t best = 0;
  for (int32_t peeled = 1; rereads(&rest[0], taps) || rereads(&rest[1], taps); peeled++) {
    const alignpool_windows pass[2] = {peel(&rest[0], taps), peel(&rest[1], taps)};
    if (words * build->features.lanes * (uint64_t)pass[0].outputs * (uint64_t)pass[1].outputs > scratch_bytes) break;
    spent += estimate_cycles(pass, words, taps);
    const uint64_t total = spent + estimate_cycles(rest, words, taps);
    if (total < least) least = total, best = peeled;
  }
  return best;
}

/* The jobs of a layer. Only the last pass requantises. `windows` are those down and across, and are used up. */
refusal alignpool__append_passes(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                 const alignpool_tensor *output, alignpool_windows windows[2],
                                 const alignpool_pool *pool) {
  const int32_t taps = (int32_t)chain->build.features.taps;
  const bool may_peel = !job->average && pool->scratch_bytes;
  const int32_t peeled = may_peel ? cheapest_plan(&chain->build, input, windows, pool->scratch_bytes) : 0;
  alignpool_tensor results[2];
  for (int32_t index = 0; index < peeled; index++) {
    const alignpool_windows pass[2] = {peel(&windows[0], taps), peel(&windows[1], taps)};
    alignpool_tensor *result = &results[index % 2];
    *result = alignpool_dense(&chain->build, pool->scratch[index % 2], input->images, pass[0].outputs, pass[1].outputs,
                              input->channels);
    alignpool_job plain;
    alignpool__begin(chain, &plain);
    plain.is_unsigned = job->is_unsigned;
    plain.low = job->is_unsigned ? 0 : 0x80;
    plain.high = plain.low ^ 0xFF;
    REQUIRE(!index || pool->scratch[0] != pool->scratch[1], "the two scratch buffers are one");
    TRY(alignpool__claim(chain, result));
    TRY(alignpool__append_windows(chain, &plain, input, result, pass));
    input = result;
  }
  return alignpool__append_windows(chain, job, input, output, windows);
}
