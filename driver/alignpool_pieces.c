/* From a view to pieces that each fit one job. See alignpool.host.planner. */
#include "alignpool_planning.h"

/* How many undilated windows one job takes. */
int32_t alignpool__most_outputs(const view *v, const axis *w) {
  const alignpool_build *build = &v->chain->build;
  int32_t most = power_of_two(build->limits.size_bits);
  if (w->stride > v->longest_stride * w->unit) return 1;
  if (w->size > most) most = lesser(most, greater((most - 1) * w->unit + 1 - w->kernel, 0) / w->stride + 1);
  if (w->unit == 1) return most;
  return build->features.uneven_bins ? lesser(most, ALIGNPOOL_MAX_UNEVEN_OUTPUTS) : 1;
}

/* Shortens the kernel of undilated windows that all hang over an end of the map. First come those that end on the map,
 * then those that cover all of it, then those that start on it. The result holds for the group that `output` is in,
 * and the function returns where that group ends. */
static int32_t trim(axis *w, int32_t kernel, int32_t low, int32_t output) {
  const int32_t start = start_of(w, output);
  const int32_t short_of_end = w->size + w->padding_after - w->kernel - start;
  int32_t more = w->outputs;
  if (short_of_end > 0) {
    more = ceil_div(short_of_end, w->stride);
    w->origin += w->kernel - kernel;
  } else if (start <= low) {
    more = (low - start) / w->stride + 1;
    w->origin = low;
    w->stride = 0;
  }
  w->kernel = kernel;
  return lesser(output + more, w->outputs);
}

/* Goes through the pieces of axis `w`, and for each of them through those of the next. */
static refusal append_along(view *v, axis *w) {
  axis whole;
  COPY(&whole, w);
  for (int32_t phase = 0, start = 0;;) {
    const int32_t phases = alignpool__phase(w, phase), outputs = w->outputs;
    int32_t stop = outputs;
    if (w->kernel - 1 > (v->longest_window - 1) * w->unit) {
      const int32_t low = first_counted(v, w), covered = most_covered(w, low);
      SUPPORT(w->unit == 1 && covered <= v->longest_window,
              "a window is too long: long_windows take " TEXT(ALIGNPOOL_MAX_LONG_WINDOW));
      stop = trim(w, covered, low, start);
    }
    stop = lesser(stop, start + alignpool__most_outputs(v, w));
    alignpool__cut(w, start, stop);
    TRY(w == v->axes ? append_along(v, w + 1) : alignpool__append_job(v));
    COPY(w, &whole);
    start = stop % outputs;
    if (!start && ++phase == phases) return NULL;
  }
}

/* By items and channels, then down, then across. */
refusal alignpool__append_pieces(view *v) {
  for (share part = {0, 0, 0, 0}; next_share(&v->chain->build, &part, v->items, v->channels);) {
    view own;
    COPY(&own, v);
    own.items = part.items;
    own.channels = part.channels;
    uint32_t *offsets = own.axes[0].offsets;
    const uint32_t item = (uint32_t)part.first_item, channel = (uint32_t)part.first_channel;
    offsets[SOURCE] += item * own.item_strides[SOURCE] + (channel << own.packed);
    offsets[TARGET] += item * own.item_strides[TARGET] + channel;
    TRY(append_along(&own, own.axes));
  }
  return NULL;
}
