/* The choice among the views of one pass over a tensor, by their estimated cycles. See alignpool.host.plans.
 *
 * A plan is a reshaping, and an orientation for each of its parts. Its `choice` has a digit of CHOICE_BITS for each. */
#include "alignpool_planning.h"

#define CHOICE_BITS 4
#define CHOICES (1u << CHOICE_BITS)

/* Whether a choice would be clearly cheaper than the best so far. 0 cycles stand for no choice. */
bool alignpool__beats(uint32_t cycles, const search *best) {
  return cycles && (!best->cycles || cycles < best->cycles - best->cycles / ALIGNPOOL_LEAST_GAIN);
}

/* Returns whether to go on searching. */
bool alignpool__offer(search *best, uint32_t cycles, uint32_t choice) {
  if (alignpool__beats(cycles, best)) {
    best->cycles = cycles;
    best->choice = choice;
  }
  return alignpool__beats(best->floor, best);
}

/* As the view lies, and then turned. Stacking keeps the order of the bytes, so any gain from it is worth having. */
static void choose_orientation(search *best, const layer *l, const view *v) {
  uint32_t least = 0, choice = 0;
  for (uint32_t orientation = 0; orientation <= (TURNED | STACKED); orientation++) {
    view room;
    const view *way = alignpool__orient(&room, l, v, orientation);
    const uint32_t cycles = way ? alignpool__cycles(l, way) : 0;
    if (!(orientation & STACKED) || cycles - 1 < least - 1) least = cycles, choice = orientation; /* 0 is the most */
    if (orientation & STACKED && !alignpool__offer(best, least, choice)) return;
  }
}

void alignpool__plan_pass(search *best, const layer *l, const view *v) {
  *best = (search){alignpool__floor(l, v), 0, 0};
  /* The last shape is only for a plane with padded rows, on a build without byte addresses. */
  for (uint32_t shape = AS_IT_IS; shape < ROWS_AS_PIXELS + (uint32_t)!best->cycles; shape++) {
    view room;
    const view *part;
    uint32_t cycles = 0, choice = shape;
    for (int32_t index = 0; (part = alignpool__reshape(&room, l, v, (reshaping)shape, index));) {
      search way = {alignpool__floor(l, part), 0, 0};
      choose_orientation(&way, l, part);
      choice |= way.choice << CHOICE_BITS * ++index;
      cycles = way.cycles ? multiply_add(1, cycles, way.cycles) : 0;
      if (!alignpool__beats(cycles, best)) break; /* more parts would only add to it */
    }
    if (!alignpool__offer(best, cycles, choice)) return;
  }
}

refusal alignpool__append_pass(const layer *l, const view *v) {
  search best;
  view rooms[2];
  const view *part;
  alignpool__plan_pass(&best, l, v);
  if (!best.cycles) return alignpool__check_view(l, v);
  for (int32_t index = 0; (part = alignpool__reshape(rooms, l, v, (reshaping)(best.choice % CHOICES), index));) {
    const uint32_t orientation = (best.choice >> CHOICE_BITS * ++index) % CHOICES;
    TRY(alignpool__append_view(l, alignpool__orient(rooms + 1, l, part, orientation)));
  }
  return NULL;
}
