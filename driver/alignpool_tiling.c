/* The tile and the strip of a job, as in alignpool.host.tiling. They change only its speed. */
#include "alignpool_private.h"

static int32_t even_share(int32_t total, int32_t most) {
  return total <= most ? total : ceil_div(total, ceil_div(total, most));
}

static tiling with_strip(const alignpool_build *build, int32_t tile, int32_t columns) {
  return (tiling){tile, even_share(columns, power_of_two(build->limits.line_bits) / tile)};
}

/* A row of `columns` is cut into strips sooner than its tile falls below `least`. */
tiling alignpool__tiling(const alignpool_build *build, int32_t channels, int32_t columns, int32_t least,
                         int32_t packed) {
  const int32_t words = words_of(build, channels), longest = power_of_two(build->limits.tile_bits) >> packed;
  const int32_t even = even_share(words, clamp(power_of_two(build->limits.line_bits) / columns, least, longest));
  int32_t tile = even;
  while (tile >= ALIGNPOOL_LEAST_ROW_CYCLES && within(words % tile, 1, ALIGNPOOL_LEAST_ROW_CYCLES - 1)) tile--;
  return with_strip(build, tile < ALIGNPOOL_LEAST_ROW_CYCLES ? even : tile, columns);
}

/* The shortest tile that keeps the datapath busy, since the pixel cache then holds the most pixels. */
tiling alignpool__cached_tiling(const alignpool_build *build, int32_t channels, alignpool_pair bins,
                                bool max_of_samples) {
  const int32_t cache_bytes = (int32_t)build->memory.pixel_cache_bytes;
  int32_t least = words_of(build, cache_bytes) / ALIGNPOOL_MOST_CACHE_LINES, tile = 1;
  least = greater(least, words_of(build, ALIGNPOOL_CACHED_TILE_BYTES >> (cache_bytes < ALIGNPOOL_LARGE_CACHE_BYTES)));
  least = greater(least, ceil_div(ALIGNPOOL_LEAST_ROW_CYCLES, max_of_samples ? 1 : bins.x));
  least = greater(least, ceil_div(ALIGNPOOL_LEAST_CACHED_RESULT_WORDS, bins.y * bins.x));
  while (tile < least) tile *= 2;
  tile = lesser(tile, lesser(words_of(build, channels), power_of_two(build->limits.tile_bits)));
  return with_strip(build, tile, bins.x);
}
