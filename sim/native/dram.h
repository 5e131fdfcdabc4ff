// The timing of a DRAM chip behind its controller. It holds no data, and knows nothing of AXI.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <vector>

// Laid out like `Timing` in dram.py, which explains it. Times are in cycles of the block.
struct DramTiming {
  uint64_t banks, row_bytes, granule_bytes, commands_per_cycle;
  uint64_t access, read_data, read_to_write, write_to_read, read_to_precharge, write_to_precharge;
  uint64_t rcd, rp, ras, rc, rrd, faw, rfc, refi;
  uint64_t queue_bursts, read_buffer_beats, write_buffer_beats, read_turn_limit, write_turn_limit;
};

// Laid out like `Counts` in dram.py, which explains it.
struct DramCounts {
  uint64_t read_accesses, write_accesses, row_hits, row_misses, row_conflicts, turnarounds, refreshes;
  uint64_t data_cycles, row_cycles, turnaround_cycles, refresh_cycles, idle_cycles;
};

enum Direction : unsigned { READ, WRITE };

// Serves a queue of reads and a queue of writes, each in order, and leaves rows open.
class Dram {
 public:
  DramCounts counts{};
  uint64_t served[2] = {};  // bytes of each queue that have been accessed; the caller takes off what it has used

  explicit Dram(const DramTiming &timing) : timing(&timing), banks(timing.banks), refresh_at(timing.refi) {}

  size_t queued(Direction direction) const { return queues[direction].size(); }

  // Addresses map to row, bank and column, from the high bits down.
  void request(Direction direction, uint64_t address, uint64_t bytes) {
    for (uint64_t end = address + bytes; address < end; address = queues[direction].back().end) {
      uint64_t page = address / timing->row_bytes;
      uint64_t stop = std::min(end, (page + 1) * timing->row_bytes);
      queues[direction].push_back({address, stop, page % timing->banks, page / timing->banks});
    }
  }

  // One cycle. Reads wait unless there is `room` for their data.
  void edge(bool room) {
    bool wanted[2] = {room && queued(READ), queued(WRITE) != 0};
    if (now == refresh_at) refresh();
    if (wanted[other()] && (!wanted[direction] || overstayed())) turn();
    bool accesses = wanted[direction] && now >= access_at[direction] && row_is_ready(queues[direction].front());
    if (accesses) access();
    for (uint64_t commands = accesses; commands < timing->commands_per_cycle && prepare_a_row();) commands++;
    account(wanted[direction]);
    now++;
  }

 private:
  static constexpr uint64_t CLOSED = UINT64_MAX;

  // The part of a burst that lies in one row and is still to be accessed.
  struct Run {
    uint64_t next, end, bank, row;
    bool missed = false;
  };

  // Each `_at` is the first cycle in which that command is allowed.
  struct Bank {
    uint64_t row = CLOSED, activate_at = 0, access_at = 0, precharge_at = 0;
  };

  const DramTiming *timing;
  std::vector<Bank> banks;
  std::deque<Run> queues[2];
  Direction direction = READ, last_accessed = READ;
  bool began = false, inside_run = false;  // whether this direction, and its first run, have had an access
  uint64_t now = 0, began_at = 0, access_at[2] = {}, data_until = 0, refresh_at, refresh_until = 0;
  uint64_t activate_at = 0;
  std::array<uint64_t, 4> activate_windows{};  // when tFAW ends for the last four activates, oldest first

  static void postpone(uint64_t &time, uint64_t until) { time = std::max(time, until); }

  Direction other() const { return direction == READ ? WRITE : READ; }
  bool row_is_ready(const Run &run) const { return banks[run.bank].row == run.row && now >= banks[run.bank].access_at; }

  bool overstayed() const {
    uint64_t limit = direction == READ ? timing->read_turn_limit : timing->write_turn_limit;
    return began && !inside_run && now >= began_at + limit;
  }

  void turn() {
    direction = other();
    began = inside_run = false;
  }

  // A READ or WRITE command: one granule, however little of it is wanted.
  void access() {
    Run &run = queues[direction].front();
    bool reads = direction == READ;
    counts.turnarounds += direction != last_accessed && counts.read_accesses + counts.write_accesses;
    last_accessed = direction;
    (reads ? counts.read_accesses : counts.write_accesses)++;
    if (!began) began_at = now;
    began = true;
    access_at[direction] = data_until = now + timing->access;
    access_at[other()] = now + (reads ? timing->read_to_write : timing->write_to_read);
    postpone(banks[run.bank].precharge_at, now + (reads ? timing->read_to_precharge : timing->write_to_precharge));

    uint64_t stop = std::min(run.end, (run.next / timing->granule_bytes + 1) * timing->granule_bytes);
    served[direction] += stop - run.next;
    run.next = stop;
    inside_run = stop < run.end;
    if (inside_run) return;
    (run.missed ? counts.row_misses : counts.row_hits)++;
    queues[direction].pop_front();
  }

  // The look-ahead: one PRECHARGE or ACTIVATE for the first run that needs one. A bank belongs to its first run.
  bool prepare_a_row() {
    uint64_t claimed = 0;
    for (Direction queue : {direction, other()})
      for (Run &run : queues[queue]) {
        Bank &bank = banks[run.bank];
        bool first = !(claimed >> run.bank & 1);
        claimed |= 1ull << run.bank;
        if (first && bank.row != run.row && (bank.row == CLOSED ? activate(bank, run) : precharge(bank))) return true;
      }
    return false;
  }

  bool precharge(Bank &bank) {
    if (now < bank.precharge_at) return false;
    bank.row = CLOSED;
    postpone(bank.activate_at, now + timing->rp);
    counts.row_conflicts++;
    return true;
  }

  bool activate(Bank &bank, Run &run) {
    if (now < std::max({bank.activate_at, activate_at, activate_windows.front()})) return false;
    bank = {run.row, now + timing->rc, now + timing->rcd, now + timing->ras};
    activate_at = now + timing->rrd;
    activate_windows.front() = now + timing->faw;
    std::rotate(activate_windows.begin(), activate_windows.begin() + 1, activate_windows.end());
    return run.missed = true;
  }

  // Closes every bank as soon as that is allowed, and then refreshes them all.
  void refresh() {
    uint64_t start = now;
    for (Bank &bank : banks) {
      if (bank.row != CLOSED) postpone(start, std::max(now, bank.precharge_at) + timing->rp);
      postpone(start, bank.activate_at);
      bank.row = CLOSED;
    }
    activate_at = refresh_until = start + timing->rfc;
    refresh_at += timing->refi;
    counts.refreshes++;
  }

  void account(bool wanted) {
    if (now < data_until) counts.data_cycles++;
    else if (!wanted) counts.idle_cycles++;
    else if (now < refresh_until) counts.refresh_cycles++;
    else if (now < access_at[direction]) counts.turnaround_cycles++;
    else counts.row_cycles++;
  }
};
