/* A job is one operator that runs on the block and then as a C loop. Both must give the golden model's result. */
#ifndef JOB_H
#define JOB_H

#include "block.h"

typedef struct {
  const char *name;
  const void *expected;
  size_t bytes;
  alignpool_error (*append)(alignpool_chain *chain, uint32_t output); /* calls the driver */
  void (*loop)(int8_t *output);
  int loop_tolerance; /* a loop that interpolates rounds in its own way */
} job;

extern const job box_head, pool, resize;

/* The length of an array. */
#define COUNT(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* The tensor that has the shape of an array [images][height][width][channels], at `address`. */
#define TENSOR(address, array) \
  alignpool_contiguous(address, COUNT(array), COUNT(array[0]), COUNT(array[0][0]), COUNT(array[0][0][0]))

/* Each prints its figures and says whether all was right. */
bool check_job(const job *job);
bool check_stray_write(void);
bool check_model(void);
bool check_timing(void);

#endif
