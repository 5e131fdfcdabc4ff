/* The registers. */
#include "alignpool_barrier.h"
#include "alignpool_private.h"

static uint32_t mmio_read(void *base, uint32_t offset) {
  ALIGNPOOL_BARRIER();
  const uint32_t value = ((volatile uint32_t *)base)[offset / 4];
  ALIGNPOOL_BARRIER();
  return value;
}

static void mmio_write(void *base, uint32_t offset, uint32_t value) {
  ALIGNPOOL_BARRIER();
  ((volatile uint32_t *)base)[offset / 4] = value;
}

alignpool_bus alignpool_mmio(uintptr_t base) { return (alignpool_bus){mmio_read, mmio_write, (void *)base}; }

static uint32_t read_register(const alignpool_device *device, uint32_t offset) {
  return device->bus.read(device->bus.context, offset);
}

static void write_register(const alignpool_device *device, uint32_t offset, uint32_t value) {
  device->bus.write(device->bus.context, offset, value);
}

#define READ(name) read_register(device, ALIGNPOOL_REG_##name)
#define WRITE(name, value) write_register(device, ALIGNPOOL_REG_##name, value)

/* A field of a register, and its place in an `alignpool_build`. A table of them is smaller than code for each. */
typedef struct {
  uint8_t offset, bit, width, place;
} build_field;

#define FIELD(name, path, bit, width) {ALIGNPOOL_REG_##name, bit, width, offsetof(alignpool_build, path)},
#define FEATURE(name, bit, width) FIELD(FEATURES, features.name, bit, width)
#define LIMIT(name, bit, width) FIELD(LIMITS, limits.name, bit, width)
#define MEMORY_FIELD(name, bit, width) FIELD(MEMORY, memory.name, bit, width)
static const build_field BUILD_FIELDS[] = {
    ALIGNPOOL_FEATURES_FIELDS(FEATURE) ALIGNPOOL_LIMITS_FIELDS(LIMIT) ALIGNPOOL_MEMORY_FIELDS(MEMORY_FIELD)};

alignpool_error alignpool_open(alignpool_device *device, alignpool_bus bus) {
  device->bus = bus;
  device->address_high = 0;
  device->interrupt = device->awaited = false;
  if (READ(IDENTITY) != ALIGNPOOL_MAGIC) return ALIGNPOOL_NO_DEVICE;
  for (const build_field *field = BUILD_FIELDS; field < BUILD_FIELDS + sizeof BUILD_FIELDS / sizeof *field; field++) {
    const uint32_t value = read_register(device, field->offset) >> field->bit & ((1u << field->width) - 1);
    void *place = (char *)&device->build + field->place;
    if (field->width == 1) *(bool *)place = value;
    else *(uint32_t *)place = value;
  }
  return ALIGNPOOL_OK;
}

/* The one member that changes after `alignpool_open`. To callers the device is constant, as with C++'s `mutable`. */
static void set_awaited(const alignpool_device *device, bool awaited) {
  ((alignpool_device *)(uintptr_t)device)->awaited = awaited;
}

/* Writes arrive in order, so once a new value reads back, every earlier write has arrived too. */
static void wait_for_writes(const alignpool_device *device) {
  const uint32_t marker = READ(DESCRIPTOR) ^ ALIGNPOOL_DESCRIPTOR_BYTES;
  WRITE(DESCRIPTOR, marker);
  while (READ(DESCRIPTOR) != marker) continue;
}

static bool is_running(const alignpool_device *device) {
  uint32_t status = READ(STATUS);
  if (device->awaited && !(status & (ALIGNPOOL_STATUS_BUSY_MASK | ALIGNPOOL_STATUS_DONE_MASK))) {
    wait_for_writes(device); /* either the last start is still on its way, or the block has been reset since */
    status = READ(STATUS);
  }
  return status & ALIGNPOOL_STATUS_BUSY_MASK;
}

alignpool_error alignpool_start(const alignpool_device *device, const alignpool_chain *chain) {
  if (!chain->count) return ALIGNPOOL_BAD_ARGUMENT;
  if (is_running(device)) return ALIGNPOOL_BUSY;
  /* An earlier chain's `done` must be seen to fall. It could raise the interrupt, or pass for this chain's. */
  WRITE(CONTROL, ALIGNPOOL_CONTROL_ACKNOWLEDGE_MASK);
  while (READ(STATUS) & ALIGNPOOL_STATUS_DONE_MASK) continue;
  set_awaited(device, true);
  WRITE(ADDRESS_HIGH, device->address_high);
  WRITE(WINDOW_FIRST, chain->first_written);
  WRITE(WINDOW_LAST, chain->last_written);
  WRITE(DESCRIPTOR, chain->address);
  WRITE(INTERRUPT, device->interrupt ? ALIGNPOOL_INTERRUPT_ENABLE_MASK : 0);
  WRITE(CONTROL, ALIGNPOOL_CONTROL_START_MASK);
  return ALIGNPOOL_OK;
}

alignpool_error alignpool_poll(const alignpool_device *device, alignpool_result *result) {
  const bool awaited = device->awaited; /* before STATUS: an interrupt handler may poll between the two */
  const uint32_t status = READ(STATUS);
  if (status & ALIGNPOOL_STATUS_DONE_MASK) {
    set_awaited(device, false);
    WRITE(CONTROL, ALIGNPOOL_CONTROL_ACKNOWLEDGE_MASK);
  } else if (awaited || status & ALIGNPOOL_STATUS_BUSY_MASK) {
    return ALIGNPOOL_BUSY; /* a block that is neither busy nor done has yet to see the start */
  }
  const uint32_t fault = (status & ALIGNPOOL_STATUS_FAULT_MASK) >> ALIGNPOOL_STATUS_FAULT_SHIFT;
  if (result) {
    result->fault = (alignpool_fault)fault;
    result->bad_box = status & ALIGNPOOL_STATUS_BAD_BOX_MASK;
    result->descriptor = READ(CURRENT);
    result->cycles = READ(CYCLES);
    result->words_read = READ(WORDS_READ);
    result->words_written = READ(WORDS_WRITTEN);
    result->bytes_read = (uint64_t)result->words_read * bus_bytes(&device->build);
    result->bytes_written = (uint64_t)result->words_written * bus_bytes(&device->build);
  }
  return fault ? ALIGNPOOL_FAULTED : ALIGNPOOL_OK;
}

uint32_t alignpool_progress(const alignpool_device *device) { return READ(PROGRESS); }

void alignpool_abort(const alignpool_device *device) { WRITE(CONTROL, ALIGNPOOL_CONTROL_ABORT_MASK); }

alignpool_error alignpool_run(const alignpool_device *device, const alignpool_chain *chain, alignpool_result *result) {
  alignpool_error state = alignpool_start(device, chain);
  if (state) return state;
  do state = alignpool_poll(device, result);
  while (state == ALIGNPOOL_BUSY);
  return state;
}
