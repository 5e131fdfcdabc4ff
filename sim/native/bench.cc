// The block on its test bench: a memory on the AXI4 port and a processor's reads and writes on the AXI4-Lite port.
#include <sys/mman.h>

#include <utility>
#include <vector>

#include "clock.h"
#include "design.cc"
#include "memory.h"
#include "probes.h"

#define M(name) design.p_m__axi__##name
#define S(name) design.p_s__axi__##name
#define ADDRESS(channel)                                                                                    \
  Address {                                                                                                 \
    get(M(channel##addr)), uint8_t(get(M(channel##id))), uint8_t(get(M(channel##len))),                     \
        uint8_t(get(M(channel##size))), uint8_t(get(M(channel##burst))), uint8_t(get(M(channel##lock))),    \
        uint8_t(get(M(channel##cache))), uint8_t(get(M(channel##prot)))                                     \
  }

constexpr unsigned REGISTER_PATIENCE = 1000;
constexpr unsigned FROZEN_CYCLES = 65521;  // a prime, so that no loop of a job is likely to share its period

template <size_t Bits> uint32_t *append(const cxxrtl::value<Bits> &probe, uint32_t *words) {
  std::memcpy(words, probe.data, sizeof probe.data);
  return words + probe.chunks;
}

struct Bench {
  cxxrtl_design::p_top design;
  uint8_t *ram;
  Settings *settings;
  Memory memory;
  uint64_t now = 0, last_progress = 0;
  bool irq = false, idle = true;
  const char *failure = nullptr;
  std::vector<uint32_t> recording;  // a row of probes for each cycle
  size_t recorded = 0;
  std::vector<uint32_t> earlier_state;

  Bench(uint8_t *ram, Settings *settings) : ram(ram), settings(settings), memory(ram, settings) {}

  void drive_memory_port() {
    set(M(arready), memory.ar.ready);
    set(M(awready), memory.aw.ready);
    set(M(wready), memory.w.ready);
    set(M(rvalid), memory.r.valid);
    set(M(rid), memory.r.payload.id);
    set(M(rresp), memory.r.payload.resp);
    set(M(rlast), memory.r.payload.last);
    std::memcpy(level(M(rdata)).data, memory.r.payload.data.data(), BUS_BYTES);
    set(M(bvalid), memory.b.valid);
    set(M(bid), memory.b.payload.address.id);
    set(M(bresp), memory.b.payload.resp);
  }

  void sample_memory_port() {
    if ((memory.ar.valid = get(M(arvalid)))) memory.ar.payload = ADDRESS(ar);
    if ((memory.aw.valid = get(M(awvalid)))) memory.aw.payload = ADDRESS(aw);
    if ((memory.w.valid = get(M(wvalid)))) {
      std::memcpy(memory.w.payload.data.data(), level(M(wdata)).data, BUS_BYTES);
      memory.w.payload.strb = get(M(wstrb));
      memory.w.payload.last = get(M(wlast));
    }
    memory.r.ready = get(M(rready));
    memory.b.ready = get(M(bready));
  }

  // The processor's side of the register port. It lowers each `valid` or `ready` once that channel has fired.
  struct {
    bool aw, w, b, ar, r;
    uint32_t data;
  } pending{};

  void drive_register_port() {
    set(S(awvalid), pending.aw);
    set(S(wvalid), pending.w);
    set(S(bready), pending.b);
    set(S(arvalid), pending.ar);
    set(S(rready), pending.r);
  }

  void sample_register_port() {
    if (pending.r) pending.data = get(S(rdata));
    pending.aw &= !get(S(awready));
    pending.w &= !get(S(wready));
    pending.b &= !get(S(bvalid));
    pending.ar &= !get(S(arready));
    pending.r &= !get(S(rvalid));
  }

  // probes.h defines BREACHES, a message for each bit of the port.
  void check_contracts() {
    static const char *const breaches[] = {BREACHES};
    const auto &broken = level(design.p_broken__contracts);
    if (!broken.is_zero()) failure = breaches[broken.bits - 1 - broken.ctlz()];
  }

  // probes.h defines PROBE_WORDS and PROBES, a PROBE for each port to record. Most builds have none.
  void record() {
    if (!PROBE_WORDS) return;
    if (recorded == recording.size()) recording.resize(2 * recorded + PROBE_WORDS);
    uint32_t *word = &recording[recorded];
    recorded += PROBE_WORDS;
#define PROBE(port, cast) word = append(level(design.port).cast(), word);
    PROBES
  }

  __attribute__((noinline)) void tick() {
    drive_memory_port();
    drive_register_port();
    cycle(design, [&] {
      sample_memory_port();
      sample_register_port();
      irq = get(design.p_irq);
      idle = get(design.p_idle);
      check_contracts();
      record();
    });
    if (irq && memory.writing()) failure = "irq is high before the last write response";
    if (idle && (memory.reading() || memory.writing())) failure = "idle is high while a burst is under way";
    if (memory.r.fires() || memory.w.fires() || memory.counting_down()) last_progress = now;
    memory.edge(now++);
    if (memory.violation) failure = memory.violation;
  }

  // Whether no signal has changed since the last call, but for one register: the cycle counter.
  bool frozen() {
    std::vector<uint32_t> state(sizeof design / sizeof(uint32_t));
    std::memcpy(state.data(), static_cast<void *>(&design), state.size() * sizeof(uint32_t));
    size_t changed = 0;
    for (size_t index = 0; index < earlier_state.size(); index++) changed += state[index] != earlier_state[index];
    earlier_state = state;
    return changed <= sizeof(cxxrtl::wire<32>) / sizeof(uint32_t);
  }

  void finish_access() {
    for (unsigned waited = 0; (pending.b || pending.r) && !failure; waited++) {
      tick();
      if (waited == REGISTER_PATIENCE) failure = "the register port does not answer";
    }
    last_progress = now;
  }
};

EXPORT Bench *bench_open(Settings *settings) {
  // Pages cost nothing until they are touched.
  void *ram = mmap(nullptr, settings->memory_bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return ram == MAP_FAILED ? nullptr : new Bench(static_cast<uint8_t *>(ram), settings);
}

EXPORT void bench_close(Bench *bench) {
  munmap(bench->ram, bench->settings->memory_bytes);
  delete bench;
}

EXPORT uint8_t *bench_ram(Bench *bench) { return bench->ram; }
EXPORT const char *bench_failure(Bench *bench) { return bench->failure; }
EXPORT DramCounts *bench_dram_counts(Bench *bench) { return &bench->memory.dram.counts; }
EXPORT uint64_t bench_now(Bench *bench) { return bench->now; }
EXPORT bool bench_irq(Bench *bench) { return bench->irq; }
EXPORT bool bench_idle(Bench *bench) { return bench->idle; }

// The bus is reset with the block: bursts under way are forgotten, and the RAM keeps its contents.
EXPORT void bench_reset(Bench *bench, uint64_t cycles) {
  bench->pending = {};
  set(bench->design.p_rst, 1);
  while (cycles--) {
    bench->memory = Memory(bench->ram, bench->settings);
    bench->tick();
  }
  set(bench->design.p_rst, 0);
  bench->memory = Memory(bench->ram, bench->settings);
  bench->failure = nullptr;
  bench->irq = false;
  bench->idle = true;
}

EXPORT void bench_step(Bench *bench, uint64_t cycles) {
  while (cycles-- && !bench->failure) bench->tick();
}

// Like `bench_step`, but ends at the interrupt, and fails if the block has hung.
EXPORT void bench_wait(Bench *bench, uint64_t cycles) {
  while (cycles-- && !bench->failure && !bench->irq) {
    bench->tick();
    // A job in the padding can work for millions of cycles without the bus, so quiet alone proves little.
    uint64_t quiet = bench->now - bench->last_progress;
    bool frozen = quiet >= FROZEN_CYCLES && quiet % FROZEN_CYCLES == 0 && bench->frozen() && quiet > FROZEN_CYCLES;
    if (frozen || quiet > bench->settings->patience)
      bench->failure = "the block has hung: no interrupt, and no data on its bus for too long";
  }
}

EXPORT uint32_t bench_read(Bench *bench, uint32_t offset) {
  set(bench->S(araddr), offset);
  bench->pending.ar = bench->pending.r = true;
  bench->finish_access();
  return bench->pending.data;
}

EXPORT void bench_write(Bench *bench, uint32_t offset, uint32_t data, uint32_t strobes) {
  set(bench->S(awaddr), offset);
  set(bench->S(wdata), data);
  set(bench->S(wstrb), strobes);
  bench->pending.aw = bench->pending.w = bench->pending.b = true;
  bench->finish_access();
}

// Hands over the rows since the last call. They stay in place until the next cycle.
EXPORT uint32_t *bench_recording(Bench *bench, uint64_t *words) {
  *words = std::exchange(bench->recorded, 0);
  return bench->recording.data();
}
