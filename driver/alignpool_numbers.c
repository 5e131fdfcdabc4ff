/* Arithmetic that the other files share. */
#include "alignpool_private.h"

/* Most quotients here are plain without a division, which takes a small processor some 30 cycles. */
int32_t ceil_div(int32_t a, int32_t b) {
  if (b == 1) return a;
  if (a <= 0) return a / b;
  return a <= b ? 1 : (a - 1) / b + 1;
}

/* a × b + c, or UINT32_MAX if that is less. */
uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
  const uint64_t sum = (uint64_t)a * b + c;
  return sum >> 32 ? UINT32_MAX : (uint32_t)sum;
}

/* The low 32 bits of floor(dividend / divisor × 2^fraction), a byte at a time. The divisor is at most 2^24. */
uint32_t alignpool__quotient(uint32_t dividend, uint32_t divisor, int32_t fraction) {
  uint32_t quotient = 0;
  for (int32_t bits = 0;; fraction -= bits) {
    const uint32_t digit = dividend / divisor;
    quotient = (quotient << bits) + digit;
    if (!fraction) return quotient;
    bits = lesser(fraction, 8);
    dividend = (dividend - digit * divisor) << bits;
  }
}

void *alignpool__copy(uint32_t *target, const uint32_t *source, size_t words) {
  const uint32_t *const end = source + words;
  uint32_t *next = target;
  do *next++ = *source++;
  while (source != end);
  return target;
}
