/* Bilinear sampling in fixed point, for the C loops. The weights are worked out once for all channels of a pixel. */
#ifndef BILINEAR_H
#define BILINEAR_H

#include <stdint.h>

enum { POSITION_BITS = 16, WEIGHT_BITS = 10, ONE = 1 << WEIGHT_BITS };

/* Along one axis: the two cells around a position, and the weight of the second. */
typedef struct {
  int first, second, weight;
} neighbours;

static inline neighbours neighbours_of(int32_t position, int size) {
  const int32_t last = (size - 1) << POSITION_BITS;
  position = position < 0 ? 0 : position > last ? last : position;
  const int first = position >> POSITION_BITS, fraction = position - (first << POSITION_BITS);
  const int dropped = POSITION_BITS - WEIGHT_BITS;
  return (neighbours){first, first + (position < last), (fraction + (1 << (dropped - 1))) >> dropped};
}

/* Four pixels, and weights whose sum is ONE × ONE. */
typedef struct {
  const int8_t *pixels[4];
  int32_t weights[4];
} sample;

static inline sample sample_of(const int8_t *map, int width, int channels, neighbours y, neighbours x) {
  const int8_t *top = map + y.first * width * channels, *bottom = map + y.second * width * channels;
  const int left = x.first * channels, right = x.second * channels;
  return (sample){{top + left, top + right, bottom + left, bottom + right},
                  {(ONE - y.weight) * (ONE - x.weight), (ONE - y.weight) * x.weight, y.weight * (ONE - x.weight),
                   y.weight * x.weight}};
}

static inline int32_t sample_value(const sample *s, int channel) {
  return s->weights[0] * s->pixels[0][channel] + s->weights[1] * s->pixels[1][channel] +
         s->weights[2] * s->pixels[2][channel] + s->weights[3] * s->pixels[3][channel];
}

/* The mean of `count` samples, a power of two, from the sum of their values. */
static inline int8_t sample_mean(int32_t total, int count) {
  return (int8_t)((total + count * ONE * ONE / 2) >> (2 * WEIGHT_BITS + __builtin_ctz(count)));
}

#endif
