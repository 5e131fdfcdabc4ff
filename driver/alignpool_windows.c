/* Cuts the windows of a pool into pieces that each fit a descriptor. */
#include "alignpool_private.h"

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
  while (b) {
    const int32_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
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

static int32_t period(const alignpool_windows *w) { return w->dilation / gcd(w->stride, w->dilation); }
static int32_t phases(const alignpool_windows *w) { return lesser(period(w), w->outputs); }

/* The hardware has no dilation. Windows that start a multiple of it apart are undilated on one sub-lattice of cells. */
static piece phase_of(const alignpool_windows *w, int32_t phase) {
  const int32_t start = w->origin + phase * w->stride, origin = floor_div(start, w->dilation);
  piece part = {{start - origin * w->dilation, w->dilation}, {phase, period(w)}, *w};
  const int32_t cells = w->size - part.source.start;
  part.windows.size = ceil_div(cells, w->dilation);
  part.windows.outputs = ceil_div(w->outputs - phase, period(w));
  part.windows.stride = w->stride / gcd(w->stride, w->dilation);
  part.windows.origin = origin;
  part.windows.dilation = 1;
  part.windows.padding_after = ceil_div(cells + w->padding_after, w->dilation) - part.windows.size;
  return part;
}

bool alignpool__each_window_has_a_cell(const alignpool_windows *windows) {
  for (int32_t phase = 0; phase < phases(windows); phase++) {
    const alignpool_windows w = phase_of(windows, phase).windows;
    if (!w.size || last_cell(&w, 0) < 0 || first_cell(&w, w.outputs - 1) >= w.size) return false;
  }
  return true;
}

/* Some outputs of a piece, with only the cells that they need. */
static piece cut(piece part, int32_t start, int32_t stop) {
  alignpool_windows *w = &part.windows;
  const int32_t first = first_cell(w, start), end = last_cell(w, stop - 1) + 1;
  const int32_t low = greater(first, 0), high = lesser(end, w->size);
  part.source.start += low * part.source.step;
  part.target.start += start * part.target.step;
  w->size = high - low;
  w->outputs = stop - start;
  w->origin += start * w->stride - low * w->unit;
  w->padding_after = lesser(w->padding_after, end - high);
  if (w->outputs == 1) { /* a lone bin is a plain window, and needs no stride */
    w->kernel = end - first;
    w->origin = first - low;
    w->stride = w->unit = 1;
  }
  return part;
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
  const piece whole = phase_of(w, at->phase);
  const int32_t stop = lesser(at->output + most_outputs(build, &whole.windows), whole.windows.outputs);
  *next = cut(whole, at->output, stop);
  at->output = stop % whole.windows.outputs;
  at->phase += !at->output;
  return true;
}

static int64_t fixed_ceiling(int32_t value, int32_t fraction, int32_t unit) {
  const int64_t scaled = (int64_t)value * ((int64_t)1 << fraction);
  return scaled / unit + (scaled % unit > 0);
}

/* Origin and step round up and an uneven extent rounds down, so that an edge on a cell's border stays there. */
static alignpool_job_axis axis_fields(const alignpool_windows *w, int32_t taps, bool count_padding) {
  const int32_t cell = power_of_two(ALIGNPOOL_WEIGHT_FRACTION);
  const int32_t extent = w->unit > 1 ? w->kernel * cell / w->unit - 1 : (w->kernel - 1) * cell;
  return (alignpool_job_axis){
      .size = (uint32_t)w->size,
      .slide = overlap(w) && extent <= (taps - 1) * cell,
      .outputs = (uint32_t)w->outputs,
      .origin = (int32_t)fixed_ceiling(w->origin, ALIGNPOOL_ORIGIN_FRACTION, w->unit),
      .step = (uint32_t)fixed_ceiling(w->stride, ALIGNPOOL_STEP_FRACTION, w->unit),
      .extent = (uint32_t)extent,
      .padding_after = count_padding ? (uint32_t)w->padding_after : 0,
  };
}

static void narrow(alignpool_job_tensor *tensor, lattice rows, lattice columns) {
  tensor->address += (uint32_t)rows.start * tensor->row_stride + (uint32_t)columns.start * tensor->pixel_stride;
  tensor->row_stride *= (uint32_t)rows.step;
  tensor->pixel_stride *= (uint32_t)columns.step;
}

/* `whole` has every field but the axes, the tile and the strip. */
alignpool_error alignpool__append_windows(alignpool_chain *chain, const alignpool_job *whole,
                                          const alignpool_windows *rows, const alignpool_windows *columns) {
  const int32_t taps = (int32_t)chain->build.features.taps;
  piece y, x;
  for (cursor down = {0, 0}; next_piece(&chain->build, rows, &down, &y);) {
    for (cursor across = {0, 0}; next_piece(&chain->build, columns, &across, &x);) {
      alignpool_job job = *whole;
      job.y = axis_fields(&y.windows, taps, job.count_padding);
      job.x = axis_fields(&x.windows, job.packed ? 0 : taps, job.count_padding);
      narrow(&job.source, y.source, x.source);
      narrow(&job.target, y.target, x.target);
      TRY(alignpool__append(chain, job));
    }
  }
  return ALIGNPOOL_OK;
}
