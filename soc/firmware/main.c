/* Runs every check, and ends with the line PASSED or FAILED. */
#include <irq.h>
#include <libbase/uart.h>
#include <stdio.h>

#include "job.h"

enum { END_OF_TRANSMISSION = 4 }; /* stops the simulation */

static bool check_all(void) {
  if (block_open()) return printf("no alignpool block at its address\n"), false;
  bool passed = check_stray_write(); /* first, so that the jobs show that the block recovers */
  passed &= check_job(&pool);
  passed &= check_job(&box_head);
  passed &= check_job(&resize);
  passed &= check_model();
  passed &= check_timing();
  return passed;
}

int main(void) {
  irq_setmask(0);
  irq_setie(1);
  uart_init();
  printf("%s\n%c", check_all() ? "PASSED" : "FAILED", END_OF_TRANSMISSION);
  return 0;
}
