/* Cuts the windows of a pool into pieces that each fit a descriptor. */
#include "alignpool_windows.h"

/* Every `step`th cell from `start`. */
typedef struct {
  int32_t start, step;
} lattice;

/* Undilated `windows` over the cells of `source` give the outputs in `target`. */
typedef struct {
  lattice source, target;
  alignpool_windows windows;
} piece;

/* How far a walk through the pieces of an axis has come. */
typedef struct {
  int32_t phase, output;
} cursor;

static int32_t gcd(int32_t a, int32_t b) {
  while (a > 1) {
    const int32_t rest = b % a;
    b = a;
    a = rest;
  }
  return a ? 1 : b;
}

static int32_t last_cell(const alignpool_windows *w, int32_t index) {
  return floor_div(w->origin + index * w->stride + w->kernel - 1, w->unit);
}

alignpool_windows alignpool__bins(int32_t size, int32_t outputs) {
  const int32_t common = gcd(size, outputs);
  alignpool_windows bins = identity(size);
  bins.outputs = outputs;
  bins.kernel = bins.stride = size / common;
  bins.unit = outputs / common;
  return bins;
}

static int32_t period(const alignpool_windows *w) { return floor_div(w->dilation, gcd(w->dilation, w->stride)); }
static int32_t phases(const alignpool_windows *w) { return lesser(period(w), w->outputs); }

/* The hardware has no dilation. Windows that start a multiple of it apart are undilated on one sub-lattice of cells. */
static void take_phase(piece *part, const alignpool_windows *w, int32_t phase) {
  const int32_t start = w->origin + phase * w->stride, origin = floor_div(start, w->dilation);
  const int32_t offset = start - origin * w->dilation, apart = period(w);
  const int32_t size = ceil_div(w->size - offset, w->dilation);
  part->source = (lattice){offset, w->dilation};
  part->target = (lattice){phase, apart};
  part->windows = (alignpool_windows){
      .size = size,
      .outputs = ceil_div(w->outputs - phase, apart),
      .kernel = w->kernel,
      .stride = floor_div(w->stride * apart, w->dilation),
      .origin = origin,
      .dilation = 1,
      .padding_after = ceil_div(w->size - offset + w->padding_after, w->dilation) - size,
      .unit = w->unit,
  };
}

bool alignpool__each_window_has_a_cell(const alignpool_windows *windows) {
  piece part;
  const alignpool_windows *w = &part.windows;
  for (int32_t phase = phases(windows); phase--;) {
    take_phase(&part, windows, phase);
    if (!w->size || last_cell(w, 0) < 0 || first_cell(w, w->outputs - 1) >= w->size) return false;
  }
  return true;
}

/* Keeps some outputs of a piece, with only the cells that they need. */
static void cut(piece *part, int32_t start, int32_t stop) {
  alignpool_windows *w = &part->windows;
  const int32_t first = first_cell(w, start), end = last_cell(w, stop - 1) + 1;
  const int32_t low = greater(first, 0), high = lesser(end, w->size);
  part->source.start += low * part->source.step;
  part->target.start += start * part->target.step;
  w->size = high - low;
  w->outputs = stop - start;
  w->origin += start * w->stride - low * w->unit;
  w->padding_after = lesser(w->padding_after, end - high);
  if (w->outputs == 1) { /* a lone bin is a plain window, and needs no stride */
    w->kernel = end - first;
    w->origin = first - low;
    w->stride = w->unit = 1;
  }
}

static int32_t most_outputs(const alignpool_build *build, const alignpool_windows *w) {
  const int32_t max_size = power_of_two(build->limits.size_bits);
  int32_t most = w->outputs;
  if (w->unit > 1) most = build->features.uneven_bins ? ALIGNPOOL_MAX_UNEVEN_OUTPUTS : 1;
  if (w->size > max_size) most = lesser(most, greater((max_size - 1) * w->unit + 1 - w->kernel, 0) / w->stride + 1);
  return most;
}

static bool next_piece(const alignpool_build *build, const alignpool_windows *w, cursor *at, piece *next) {
  if (at->phase == phases(w)) return false;
  take_phase(next, w, at->phase);
  const int32_t start = at->output, outputs = next->windows.outputs;
  const int32_t stop = lesser(start + most_outputs(build, &next->windows), outputs);
  cut(next, start, stop);
  *at = stop < outputs ? (cursor){at->phase, stop} : (cursor){at->phase + 1, 0};
  return true;
}

/* value / unit with `fraction` bits, rounded up. */
static int32_t fixed_ceiling(int32_t value, int32_t fraction, int32_t unit) {
  const int32_t whole = ceil_div(value, unit);
  const uint32_t excess = (uint32_t)(whole * unit - value);
  return (int32_t)(((uint32_t)whole << fraction) - (excess ? alignpool__quotient(excess, (uint32_t)unit, fraction) : 0));
}

/* Origin and step round up and an uneven extent rounds down, so that an edge on a cell's border stays there. */
static void set_axis(alignpool_job_axis *axis, const alignpool_windows *w, int32_t taps, bool count_padding) {
  const int32_t cell = power_of_two(ALIGNPOOL_WEIGHT_FRACTION);
  const int32_t extent = w->unit > 1 ? w->kernel * cell / w->unit - 1 : (w->kernel - 1) * cell;
  axis->size = (uint32_t)w->size;
  axis->slide = overlap(w) && extent <= (taps - 1) * cell;
  axis->outputs = (uint32_t)w->outputs;
  axis->origin = fixed_ceiling(w->origin, ALIGNPOOL_ORIGIN_FRACTION, w->unit);
  axis->step = (uint32_t)fixed_ceiling(w->stride, ALIGNPOOL_STEP_FRACTION, w->unit);
  axis->extent = (uint32_t)extent;
  axis->padding_after = count_padding ? (uint32_t)w->padding_after : 0;
}

static void narrow(alignpool_job_tensor *tensor, lattice rows, lattice columns) {
  tensor->address += (uint32_t)rows.start * tensor->row_stride + (uint32_t)columns.start * tensor->pixel_stride;
  tensor->row_stride *= (uint32_t)rows.step;
  tensor->pixel_stride *= (uint32_t)columns.step;
}

/* The job has all that concerns codes. `windows` are those down and across. */
refusal alignpool__append_windows(alignpool_chain *chain, alignpool_job *job, const alignpool_tensor *input,
                                  const alignpool_tensor *output, const alignpool_windows windows[2]) {
  const int32_t taps = (int32_t)chain->build.features.taps;
  piece y, x;
  for (cursor down = {0, 0}; next_piece(&chain->build, &windows[0], &down, &y);) {
    set_axis(&job->y, &y.windows, taps, job->count_padding);
    for (cursor across = {0, 0}; next_piece(&chain->build, &windows[1], &across, &x);) {
      set_axis(&job->x, &x.windows, job->packed ? 0 : taps, job->count_padding);
      alignpool__bind(job, input, output);
      narrow(&job->source, y.source, x.source);
      narrow(&job->target, y.target, x.target);
      TRY(alignpool__append(chain, job));
    }
  }
  return NULL;
}
