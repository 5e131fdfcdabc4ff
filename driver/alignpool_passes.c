/* A maximum as a chain of cheaper ones: 9 × 9 is 5 × 5 twice, and 5 × 5 slides without reading a pixel again.
 * See alignpool.host.passes. */
#include "alignpool_planning.h"

/* In a FACTORS plan, each pass but the first has windows of `most` cells, down and across. The others make two. */
typedef struct {
  enum { FACTORS, DOWN_THEN_ACROSS, THEN_PAIRS } kind;
  int32_t passes, most[2];
} plan;

/* On a map shorter than the dilation, some of the shorter windows would be empty. */
static bool is_long(const axis *w, int32_t most) {
  return overlap(w) && w->unit == 1 && w->dilation <= w->size && 1 < most && most < w->kernel &&
         w->kernel <= ALIGNPOOL_MAX_LONG_WINDOW;
}

/* Makes `w` shorter windows at every cell. `last` is windows of `most` of those, as far apart as leaves no gap. */
static bool factor(axis *w, axis *last, int32_t most) {
  COPY(last, w);
  if (!is_long(w, most)) {
    alignpool__identity(last, w->outputs);
    return false;
  }
  const int32_t cells = w->kernel / most, kernel = w->kernel - (most - 1) * cells, spacing = cells * w->dilation;
  const int32_t reach = (most - 1) * spacing, last_start = alignpool__first_cell(w, w->outputs - 1);
  /* The fewest short windows that cover the map and leave none of the long ones empty. */
  const int32_t earliest = lesser(w->dilation - spacing, w->origin + reach);
  const int32_t latest = greater(greater(w->size - kernel * w->dilation, earliest) + spacing - 1, last_start);
  const int32_t first = greater(earliest, w->origin);
  w->outputs = last->size = lesser(latest, last_start + reach) - first + 1;
  w->kernel = kernel;
  w->stride = 1;
  w->origin = first;
  last->kernel = most;
  last->dilation = spacing;
  last->origin -= first;
  return true;
}

/* Passes come off the end, so the first is what is left of the windows. */
static bool set_factors(view *pass, const plan *p, int32_t index) {
  axis last[2];
  for (int32_t peeled = p->passes - 1; peeled >= greater(index, 1); peeled--) {
    const bool down = factor(&pass->axes[0], &last[0], p->most[0]);
    if (!factor(&pass->axes[1], &last[1], p->most[1]) && !down) return false;
  }
  if (index) COPY(&pass->axes, &last);
  return true;
}

/* A plane's window at stride 2 is two that are a cell shorter, if both are on the map: a wide pixel, then packed. */
static bool set_pairs(axis *columns, int32_t index) {
  const int32_t outputs = columns->outputs;
  if (columns->kernel <= 2 || columns->stride != 2 || columns->dilation != 1 || columns->unit != 1 ||
      alignpool__last_cell(columns, 0) <= 0 || alignpool__first_cell(columns, outputs - 1) >= columns->size - 1)
    return false;
  if (index) {
    alignpool__identity(columns, 2 * outputs);
    alignpool__bins(columns, outputs);
  } else {
    columns->outputs *= 2;
    columns->kernel--;
    columns->stride = 1;
  }
  return true;
}

/* From the layer's windows to those of one pass. Returns false if the plan does not apply to them. */
static bool set_windows(view *pass, const plan *p, int32_t index) {
  axis *rows = &pass->axes[0], *columns = &pass->axes[1];
  if (p->kind == FACTORS) return set_factors(pass, p, index);
  const bool shrinks = rows->outputs * ALIGNPOOL_LEAST_SHRINKAGE <= rows->size;
  if (index) alignpool__identity(rows, rows->outputs);
  if (p->kind == THEN_PAIRS) return pass->channels == 1 && set_pairs(columns, index);
  if (!index) alignpool__identity(columns, columns->size);
  return shrinks;
}

/* Puts one side of a pass into a scratch buffer, and returns its bytes. */
static uint32_t use_scratch(view *pass, const alignpool_build *build, int side, uint32_t address) {
  uint32_t bytes = (uint32_t)pass->channels;
  if (!build->features.byte_addresses) bytes = (uint32_t)words_of(build, pass->channels) * build->features.lanes;
  for (int across = 1; across >= 0; across--) {
    axis *w = &pass->axes[across];
    w->offsets[side] = across ? 0 : address;
    w->strides[side] = bytes;
    bytes = multiply_add(bytes, (uint32_t)(side == SOURCE ? w->size : w->outputs), 0);
  }
  pass->item_strides[side] = bytes;
  return multiply_add(bytes, (uint32_t)pass->items, 0);
}

/* Results go to and fro between the scratch buffers. Returns the bytes that a pass writes there. */
static uint32_t place_pass(view *pass, const layer *l, const alignpool_pool *pool, const plan *p, int32_t index) {
  if (index) use_scratch(pass, &l->chain->build, SOURCE, pool->scratch[(index - 1) % 2]);
  return index + 1 < p->passes ? use_scratch(pass, &l->chain->build, TARGET, pool->scratch[index % 2]) : 0;
}

/* Adds up a plan's cycles, for as long as it may beat the best. They are 0 if it does not fit the scratch buffers or
 * the build. Returns false if the plan does not apply. */
static bool estimate(uint32_t *cycles, const search *best, const layer *l, const view *v, const alignpool_pool *pool,
                     const plan *p) {
  *cycles = 0;
  for (int32_t index = 0; index < p->passes; index++) {
    view pass;
    search own = {0, 0, 0};
    COPY(&pass, v);
    if (!set_windows(&pass, p, index)) return false;
    if (place_pass(&pass, l, pool, p, index) <= pool->scratch_bytes) alignpool__plan_pass(&own, l, &pass);
    *cycles = own.cycles ? multiply_add(1, *cycles, own.cycles) : 0;
    if (!alignpool__beats(*cycles, best)) break;
  }
  return true;
}

static void choose(plan *chosen, const layer *l, const view *v, const alignpool_pool *pool) {
  const int32_t taps = l->taps, few = lesser(taps, ALIGNPOOL_WIDE_PIXEL_KERNEL);
  search best = {alignpool__floor(l, v), 0, 0};
  plan p = *chosen = (plan){FACTORS, 1, {taps, taps}};
  for (uint32_t tried = 0; p.kind <= THEN_PAIRS; tried++) {
    uint32_t cycles;
    const bool applies = estimate(&cycles, &best, l, v, pool, &p);
    const bool goes_on = alignpool__offer(&best, cycles, tried);
    if (best.choice == tried) *chosen = p;
    if (!goes_on) return;
    if (p.kind == FACTORS && applies) {
      p.passes++;
      continue;
    }
    if (p.most[1] == few) p.kind++;
    p.most[1] = few;
    p.passes = 2;
  }
}

static refusal claim_scratch(alignpool_chain *chain, const alignpool_pool *pool, int32_t index, uint32_t bytes) {
  REQUIRE(!index || pool->scratch[0] != pool->scratch[1], "the two scratch buffers are one");
  return bytes ? alignpool__claim(chain, pool->scratch[index % 2], bytes, TARGET) : NULL;
}

/* Only the last pass requantises. */
refusal alignpool__append_passes(const layer *l, const view *v, const alignpool_pool *pool) {
  if (!pool->scratch_bytes) return alignpool__append_pass(l, v);
  plan p;
  layer plain = *l;
  const bool is_unsigned = IS_SET(&l->codes, UNSIGNED);
  alignpool__clear(&plain.codes);
  PUT(&plain.codes, UNSIGNED, is_unsigned);
  PUT(&plain.codes, LOW, is_unsigned ? 0 : 0x80);
  PUT(&plain.codes, HIGH, is_unsigned ? 0xFF : 0x7F);
  choose(&p, l, v, pool);
  for (int32_t index = 0; index < p.passes; index++) {
    const bool is_last = index + 1 == p.passes;
    view pass;
    COPY(&pass, v);
    set_windows(&pass, &p, index);
    const uint32_t bytes = place_pass(&pass, l, pool, &p, index);
    if (!is_last) TRY(claim_scratch(l->chain, pool, index, bytes));
    TRY(alignpool__append_pass(is_last ? l : &plain, &pass));
  }
  return NULL;
}
