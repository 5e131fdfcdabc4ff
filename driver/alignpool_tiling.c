/* The tile and the strip of a job, and whether its boxes go through the pixel cache. They change only its speed. */
#include "alignpool_private.h"

static int32_t even_share(int32_t total, int32_t most) {
  return total <= most ? total : ceil_div(total, ceil_div(total, most));
}

void alignpool__choose_tiling(const alignpool_build *build, alignpool_job *job) {
  const int32_t words = words_of(build, (int32_t)job->channels), columns = (int32_t)job->x.outputs;
  const int32_t line = power_of_two(build->limits.line_bits), longest = power_of_two(build->limits.tile_bits);
  const int32_t even = even_share(words, lesser(greater(line / columns, ALIGNPOOL_LEAST_TILE), longest >> job->packed));
  int32_t tile = even;
  while (tile >= ALIGNPOOL_LEAST_ROW_CYCLES && within(words % tile, 1, ALIGNPOOL_LEAST_ROW_CYCLES - 1)) tile--;
  if (tile < ALIGNPOOL_LEAST_ROW_CYCLES) tile = even;
  job->tile = (uint32_t)tile;
  job->strip = (uint32_t)even_share(columns, line / tile);
}
