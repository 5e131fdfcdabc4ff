// A board's design, seen from the far end of its serial line.
#include <deque>

#include "clock.h"
#include "design.cc"

// Longer than any gap between a request's last bit and `busy`.
constexpr unsigned QUIET_CYCLES = 16 * DIVISOR + 64;

struct Board {
  cxxrtl_design::p_top design;
  std::deque<uint8_t> to_board;
  // A byte on either wire, least significant bit first, and the cycles until its next bit.
  unsigned sending = 0, send_timer = 0;
  unsigned receiving = 0, received_bits = 0, receive_timer = 0;
  unsigned quiet = 0;

  // One cycle. Returns the byte that the board has just finished sending, or -1.
  __attribute__((noinline)) int tick() {
    if (send_timer) {
      send_timer--;
    } else {
      if (!sending && !to_board.empty()) {
        sending = 1 << 9 | to_board.front() << 1;
        to_board.pop_front();
      }
      set(design.p_rx, sending ? sending & 1 : 1);
      if (sending) send_timer = DIVISOR - 1;
      sending >>= 1;
    }

    bool tx, busy;
    cycle(design, [&] {
      tx = get(design.p_tx);
      busy = get(design.p_busy);
    });
    quiet = sending || received_bits || busy ? 0 : quiet + 1;

    if (!received_bits) {
      if (!tx) received_bits = 1, receive_timer = DIVISOR + DIVISOR / 2 - 1;
    } else if (receive_timer) {
      receive_timer--;
    } else if (received_bits < 9) {
      receiving = receiving >> 1 | tx << 7;
      received_bits++, receive_timer = DIVISOR - 1;
    } else {
      received_bits = 0;
      if (tx) return receiving;
    }
    return -1;
  }
};

EXPORT Board *board_open(unsigned settle_cycles) {
  auto *board = new Board;
  while (settle_cycles--) board->tick();
  return board;
}

EXPORT void board_close(Board *board) { delete board; }

EXPORT void board_send(Board *board, const uint8_t *bytes, size_t size) {
  board->to_board.insert(board->to_board.end(), bytes, bytes + size);
  if (size) board->quiet = 0;
}

EXPORT size_t board_backlog(Board *board) { return board->to_board.size(); }
EXPORT bool board_resting(Board *board) { return board->quiet >= QUIET_CYCLES; }

// Runs until the board rests, for `cycles` at most. `bytes` has room for that many. Returns how many came.
EXPORT size_t board_run(Board *board, unsigned cycles, uint8_t *bytes) {
  size_t size = 0;
  while (cycles-- && !board_resting(board))
    if (int byte = board->tick(); byte >= 0) bytes[size++] = byte;
  return size;
}
