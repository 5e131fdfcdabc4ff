// Clocks the system and prints what its serial port sends, until the firmware sends END_OF_TRANSMISSION.
#include <cstdio>

#include "Vsim.h"

constexpr int END_OF_TRANSMISSION = 4;
constexpr long LONGEST_SILENCE = 30'000'000;  // cycles; several times the slowest C loop

int main() {
  Vsim system;
  system.serial_source_ready = 1;
  for (long silence = 0; silence < LONGEST_SILENCE; silence++) {
    for (int level : {0, 1}) {
      system.sys_clk = level;
      system.eval();
    }
    if (!system.serial_source_valid) continue;
    if (system.serial_source_data == END_OF_TRANSMISSION) return 0;
    std::putchar(system.serial_source_data);
    std::fflush(stdout);
    silence = 0;
  }
  std::printf("\nThe system hung: it has been silent for %ld cycles.\n", LONGEST_SILENCE);
  return 1;
}
