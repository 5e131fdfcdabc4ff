/* The helpers that are not inlined. */
#include "alignpool_numbers.h"

uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) { return saturated((uint64_t)a * b + c); }

void alignpool__copy(any_word *target, const any_word *source, size_t bytes) {
  const any_word *const end = source + bytes / 4;
  do *target++ = *source++;
  while (source != end);
}
