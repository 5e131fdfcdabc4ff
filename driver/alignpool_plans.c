/* The choice of a view's passes, then of each pass's shape, then of each part's orientation, by their estimated cycles.
 * See alignpool.host.plans. */
#include "alignpool_planning.h"

/* Whether the view is one that no other shape or orientation makes much faster, nor any passes that it may have. */
static bool is_plain(const view *v) {
  const alignpool_build *build = &v->chain->build;
  const axis *rows = &v->axes[0], *columns = &v->axes[1];
  const int32_t lanes = (int32_t)build->features.lanes, kernel = columns->kernel;
  const bool is_ragged = v->channels & (lanes - 1); /* the last word of a pixel leaves lanes idle */
  if (is_ragged && (2 * v->channels <= lanes || rows->stride >= ALIGNPOOL_LEAST_SHRINKAGE)) return false;
  if ((is_ragged || v->open == PASSES) && greater(rows->kernel, kernel) > (int32_t)build->features.taps) return false;
  if (columns->outputs < ALIGNPOOL_LEAST_ROW_CYCLES &&
      lesser(v->channels / lanes, power_of_two(build->limits.tile_bits)) < ALIGNPOOL_LEAST_ROW_CYCLES)
    return false;
  const int32_t short_halo = (int32_t)((1u << build->limits.line_bits) / (ALIGNPOOL_LEAST_TILE * ALIGNPOOL_LEAST_GAIN));
  return columns->unit < kernel && kernel <= columns->size && (columns->dilation | columns->sampled << 1) == 1 &&
         (kernel <= columns->stride || kernel <= short_halo) && !alignpool__check_view(v);
}

/* Makes the choices that need no estimate. Returns whether that was all of them. */
static bool decide(view *v) {
  if (v->open != NOTHING && !is_plain(v)) return false;
  if (v->items > 1) alignpool__stack(v);
  return true;
}

/* One of the parts that stand for `v` if its next choice is `way`, or false after the last. */
static bool get_part(view *part, const view *v, uint32_t way, int32_t index) {
  if (!way && index) return false;
  COPY(part, v);
  part->scratch_bytes = 0;
  const int32_t open = part->open++;
  if (!way) return true;
  return (open == PASSES ? alignpool__pass : open == SHAPE ? alignpool__reshape : alignpool__turn)(part, way, index);
}

/* 0 cycles stand for no legal plan. */
typedef struct {
  uint32_t cycles, way;
} plan;

/* The cheapest way to make the next choice, where each part makes the later ones for itself. */
static plan choose(view *v) {
  static const uint8_t WAYS[] = {[PASSES] = CHAINS, [SHAPE] = SHAPES, [ORIENTATION] = 2};
  const uint32_t floor = alignpool__floor(v);
  plan best = {0, 0};
  uint32_t limit = UINT32_MAX; /* the most cycles that would be clearly cheaper than the best */
  for (uint32_t way = 0, kind = 0; kind < WAYS[v->open] && floor <= limit;) {
    view part;
    uint32_t cycles = 0;
    int32_t index = 0;
    while (get_part(&part, v, way, index)) {
      uint32_t own = 0;
      if (!part.scratch_bytes || part.scratch_bytes <= v->pool->scratch_bytes)
        own = decide(&part) ? alignpool__cycles(&part) : choose(&part).cycles;
      index++;
      if (own - 1 >= limit - cycles) { /* illegal, or already too slow */
        cycles = 0;
        break;
      }
      cycles += own;
    }
    if (cycles) {
      best = (plan){cycles, way};
      limit = cycles - cycles / ALIGNPOOL_LEAST_GAIN - 1;
    }
    const bool goes_on = index && v->open == PASSES && (kind == FACTORS || kind == NARROW_FACTORS);
    way = goes_on ? way + FURTHER_PASS : ++kind;
  }
  return best;
}

static refusal append_best(view *v) {
  const plan best = choose(v);
  view part;
  if (!best.cycles) {
    TRY(alignpool__check_view(v));
    return STRIDE_TOO_LONG; /* once it is dilated */
  }
  for (int32_t index = 0; get_part(&part, v, best.way, index); index++) {
    if (part.scratch_bytes) {
      const uint32_t *buffers = part.axes[0].offsets;
      REQUIRE(buffers[SOURCE] != buffers[TARGET], "the two scratch buffers are one");
      TRY(alignpool__claim(v->chain, buffers[TARGET], part.scratch_bytes, TARGET));
    }
    TRY(alignpool__append_view(&part));
  }
  return NULL;
}

/* Whether the view is plainly one job, as most are. If so, its axes are cut to the cells that their windows need.
 * Every limit is a power of two, so values can be ORed and then compared. */
static bool fit_one_job(view *v) {
  const alignpool_limits *limits = &v->chain->build.limits;
  for (axis *w = v->axes; w < v->axes + 2; w++) {
    if ((w->dilation | w->unit) > 1 || (w->size | w->outputs) >> limits->size_bits ||
        (w->kernel | w->stride) >= v->longest_window)
      return false;
    const int32_t end = start_of(w, w->outputs - 1) + w->kernel;
    w->size = lesser(w->size, end);
    w->padding_after = lesser(w->padding_after, end - w->size);
    if (w->outputs == 1) w->stride = 1;
  }
  return !(v->items >> limits->item_bits | v->channels >> limits->channel_bits);
}

refusal alignpool__append_view(view *v) {
  if (!decide(v)) return append_best(v);
  return (fit_one_job(v) ? alignpool__append_job : alignpool__append_pieces)(v);
}
