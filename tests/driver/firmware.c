/* A whole program for each kind of layer. The linker keeps one of them, and what it calls. */
#include <stddef.h>

#include "alignpool.h"

/* A byte at a time, as in a C library that is built for size. */
void *memcpy(void *target, const void *source, size_t size) {
  for (size_t index = 0; index < size; index++) ((char *)target)[index] = ((const char *)source)[index];
  return target;
}

void *memset(void *target, int value, size_t size) {
  for (size_t index = 0; index < size; index++) ((char *)target)[index] = (char)value;
  return target;
}

#define CALL(name, call, ...)                                                                    \
  alignpool_error name(void) {                                                                   \
    alignpool_device device;                                                                     \
    alignpool_chain chain;                                                                       \
    alignpool_error error = alignpool_open(&device, alignpool_mmio(REGISTERS));                  \
    if (error) return error;                                                                     \
    error = alignpool_chain_init(&chain, &device.build, (void *)DESCRIPTORS, DESCRIPTORS, 8192); \
    if (error) return error;                                                                     \
    __VA_ARGS__;                                                                                 \
    *(volatile uint32_t *)STOPWATCH = 0;                                                         \
    error = call;                                                                                \
    if (error) return error;                                                                     \
    *(volatile uint32_t *)STOPWATCH = chain.count;                                               \
    return alignpool_run(&device, &chain, NULL);                                                 \
  }

#include "../../soc/firmware/calls.inc"
