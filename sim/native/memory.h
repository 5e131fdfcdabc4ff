// An AXI4 subordinate in front of a RAM. It checks the manager against the rules of the bus.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <utility>

#include "dram.h"

constexpr unsigned PAGE_BYTES = 4096, BURST_INCR = 1, IDS = 2;
enum Response : uint8_t { OKAY = 0, SLVERR = 2, DECERR = 3 };

using Word = std::array<uint8_t, BUS_BYTES>;

// Laid out like `Settings` in bench.py, which changes it in place.
struct Settings {
  uint64_t memory_bytes, latency, stall /* a probability times 2**32 */, random, patience;
  uint64_t bad_reads[2], bad_writes[2];  // the first byte that gives SLVERR, and the first that no longer does
  DramTiming dram;                       // without banks, the memory is ideal
};

struct Address {
  uint64_t addr;
  uint8_t id, len, size, burst, lock, cache, prot;
  bool operator==(const Address &other) const {
    return addr == other.addr && id == other.id && len == other.len && size == other.size && burst == other.burst &&
           lock == other.lock && cache == other.cache && prot == other.prot;
  }
};

struct WriteBeat {
  Word data;
  uint64_t strb;
  bool last;
  bool operator==(const WriteBeat &other) const {
    return data == other.data && strb == other.strb && last == other.last;
  }
};

struct ReadBeat {
  uint64_t due;
  Word data;
  uint8_t id, resp, last;
};

struct WriteResponse {
  uint64_t due;
  Address address;
  uint8_t resp;
};

template <class Payload> struct Channel {
  bool valid = false, ready = false;
  Payload payload{};
  bool fires() const { return valid && ready; }
};

// A channel that the manager drives: what it offers, it must hold until that is taken.
template <class Payload> struct Request : Channel<Payload> {
  bool stalled = false;
  Payload held{};
  bool broke_hold() {
    bool broke = stalled && !(this->valid && this->payload == held);
    stalled = this->valid && !this->ready;
    if (stalled) held = this->payload;
    return broke;
  }
};

// Reads see the RAM as it is when their address is taken, and writes land only with their response:
// the least that AXI promises, so a read that does not wait for a write gets stale data.
// A DRAM decides only when each read beat and each write response is due, and how much may be queued.
class Memory {
 public:
  Request<Address> ar, aw;
  Request<WriteBeat> w;
  Channel<ReadBeat> r;
  Channel<WriteResponse> b;
  Dram dram;
  const char *violation = nullptr;

  Memory(uint8_t *ram, Settings *settings)
      : dram(settings->dram), ram(ram), settings(settings), wants_both(settings->stall) {}

  bool reading() const { return r.valid || !unread.empty() || !reads[0].empty() || !reads[1].empty(); }
  bool writing() const { return b.valid || !addresses.empty() || !beats.empty() || answering(); }
  // Whether the next move is the memory's own.
  bool counting_down() const { return (!r.valid && reading()) || (!b.valid && answering()); }

  // A clock edge: takes what the channels show, and sets the memory's side of them for the next cycle.
  void edge(uint64_t now) {
    if (ar.broke_hold()) violation = "AR changed while it was stalled";
    if (aw.broke_hold()) violation = "AW changed while it was stalled";
    if (w.broke_hold()) violation = "W changed while it was stalled";
    if (ar.fires()) start_read(ar.payload, now);
    if (aw.fires()) addresses.push_back(checked(aw.payload));
    if (w.fires()) beats.push_back(w.payload);
    if (aw.fires() || w.fires()) pair_beats(now);
    if (b.fires()) finish_write(b.payload.address);
    if (has_dram()) run_dram(now);
    if (!r.valid || r.ready) r.valid = !stalls() && offer_read(now + 1);
    if (!b.valid || b.ready) b.valid = !stalls() && offer_response(now + 1);

    // AXI lets a subordinate wait for both AW and W before it takes either. It changes its mind only after
    // a burst, so that a manager which waits in turn stays deadlocked.
    if (settings->stall && aw.fires() && draw(16) == 0) wants_both = !wants_both;
    ar.ready = !stalls();
    aw.ready = !stalls() && (!wants_both || (aw.stalled && (w.stalled || !beats.empty())));
    w.ready = !stalls() && (!wants_both || !addresses.empty());
    if (has_dram()) apply_back_pressure();
  }

 private:
  uint8_t *ram;
  Settings *settings;
  std::deque<ReadBeat> unread;          // waiting for the DRAM
  std::deque<ReadBeat> reads[IDS];
  std::deque<Address> addresses;        // of bursts that still lack beats
  std::deque<WriteBeat> beats;          // not yet paired with an address
  std::deque<WriteBeat> unwritten;      // paired, and waiting for their response
  std::deque<WriteResponse> unstored;   // waiting for the DRAM
  std::deque<WriteResponse> responses;
  unsigned paired = 0;                  // beats of the first of `addresses`
  uint64_t unstored_bytes = 0;
  bool wants_both;

  bool has_dram() const { return settings->dram.banks; }
  bool answering() const { return !unstored.empty() || !responses.empty(); }
  static uint64_t bytes(const Address &burst) { return (burst.len + 1) * BUS_BYTES; }

  // Uniform below `limit`, from SplitMix64, which gives the same run on every platform.
  uint64_t draw(uint64_t limit) {
    uint64_t z = settings->random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (z >> 32) * limit >> 32;
  }

  bool stalls() { return settings->stall && draw(1ull << 32) < settings->stall; }
  uint64_t delay() { return settings->stall ? 1 + draw(2 * settings->latency) : settings->latency; }

  const Address &checked(const Address &burst) {
    if (burst.burst != BURST_INCR || 1u << burst.size != BUS_BYTES) violation = "a burst is not INCR of whole words";
    if (burst.addr % BUS_BYTES) violation = "a burst is not aligned to a word";
    if (burst.addr % PAGE_BYTES + bytes(burst) > PAGE_BYTES) violation = "a burst crosses 4 KiB";
    return burst;
  }

  Response response(uint64_t address, const uint64_t *bad) const {
    if (address > settings->memory_bytes - BUS_BYTES) return DECERR;
    return address + BUS_BYTES > bad[0] && address < bad[1] ? SLVERR : OKAY;
  }

  void start_read(const Address &burst, uint64_t now) {
    ReadBeat beat{now + delay(), {}, checked(burst).id};
    for (unsigned index = 0; index <= burst.len; index++) {
      uint64_t address = burst.addr + index * BUS_BYTES;
      beat.resp = response(address, settings->bad_reads);
      beat.last = index == burst.len;
      if (beat.resp == OKAY) std::memcpy(beat.data.data(), ram + address, BUS_BYTES);
      else beat.data.fill(0xa5);
      (has_dram() ? unread : reads[burst.id]).push_back(beat);
    }
    if (has_dram()) dram.request(READ, burst.addr, bytes(burst));
  }

  // Without stalls the oldest burst goes first. With them, the beats of different IDs interleave at random.
  bool offer_read(uint64_t when) {
    auto due = [&](unsigned id) { return !reads[id].empty() && reads[id].front().due <= when; };
    unsigned id = due(1);
    if (id && due(0)) id = settings->stall ? draw(IDS) : reads[1].front().due < reads[0].front().due;
    if (!due(id)) return false;
    r.payload = reads[id].front();
    reads[id].pop_front();
    return true;
  }

  void pair_beats(uint64_t now) {
    for (; !addresses.empty() && !beats.empty(); beats.pop_front()) {
      const Address &burst = addresses.front();
      bool last = paired++ == burst.len;
      if (beats.front().last != last) violation = "WLAST is not on exactly the last beat of its burst";
      unwritten.push_back(beats.front());
      if (!last) continue;
      Response worst = OKAY;
      for (unsigned index = 0; index <= burst.len; index++)
        worst = std::max(worst, response(burst.addr + index * BUS_BYTES, settings->bad_writes));
      (has_dram() ? unstored : responses).push_back({now + delay(), burst, worst});
      if (has_dram()) {
        dram.request(WRITE, burst.addr, bytes(burst));
        unstored_bytes += bytes(burst);
      }
      addresses.pop_front();
      paired = 0;
    }
  }

  // Starts the `latency` of every read beat and write burst that the DRAM has finished with.
  void run_dram(uint64_t now) {
    const DramTiming &timing = settings->dram;
    dram.edge(reads[0].size() + reads[1].size() < settings->latency + timing.read_buffer_beats);
    for (; dram.served[READ] >= BUS_BYTES; dram.served[READ] -= BUS_BYTES, unread.pop_front()) {
      unread.front().due = now + timing.read_data + delay();
      reads[unread.front().id].push_back(unread.front());
    }
    if (!unstored.empty() && dram.served[WRITE] == bytes(unstored.front().address)) {
      unstored_bytes -= std::exchange(dram.served[WRITE], 0);
      unstored.front().due = now + timing.access + delay();
      responses.push_back(unstored.front());
      unstored.pop_front();
    }
  }

  void apply_back_pressure() {
    const DramTiming &timing = settings->dram;
    uint64_t buffered = beats.size() + paired + (unstored_bytes - dram.served[WRITE]) / BUS_BYTES;
    ar.ready &= dram.queued(READ) < timing.queue_bursts;
    aw.ready &= dram.queued(WRITE) + addresses.size() < timing.queue_bursts;
    w.ready &= buffered < timing.write_buffer_beats;
  }

  bool offer_response(uint64_t when) {
    if (responses.empty() || responses.front().due > when) return false;
    b.payload = responses.front();
    responses.pop_front();
    return true;
  }

  void finish_write(const Address &burst) {
    for (unsigned index = 0; index <= burst.len; index++, unwritten.pop_front()) {
      uint64_t address = burst.addr + index * BUS_BYTES;
      if (response(address, settings->bad_writes) != OKAY) continue;
      const WriteBeat &beat = unwritten.front();
      for (unsigned lane = 0; lane < BUS_BYTES; lane++)
        if (beat.strb >> lane & 1) ram[address + lane] = beat.data[lane];
    }
  }
};
