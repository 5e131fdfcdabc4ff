// Clocking and port access for any single-clock design compiled by CXXRTL.
#pragma once

#include <cstdint>
#include <cstring>

#include <cxxrtl/cxxrtl.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

// A port is a `wire` where a register drives it directly, and a `value` otherwise.
template <size_t Bits> cxxrtl::value<Bits> &level(cxxrtl::value<Bits> &port) { return port; }
template <size_t Bits> cxxrtl::value<Bits> &level(cxxrtl::wire<Bits> &port) { return port.curr; }

template <class Port> uint64_t get(Port &port) { return level(port).template get<uint64_t>(); }

template <class Port> void set(Port &port, uint64_t number) {
  level(port) = cxxrtl::value<64>{uint32_t(number), uint32_t(number >> 32)}.zcast<Port::bits>();
}

// One cycle. `sample` sees every signal as it is just before the rising edge, and must not change an input.
// The harness sets the inputs between calls, as a register would, so a single evaluation serves both.
template <class Design, class Sample> void cycle(Design &design, Sample sample) {
#ifdef FEEDBACK
  // Yosys found no order that settles the logic in one pass.
  set(design.p_clk, 0);
  design.step();
#endif
  set(design.prev_p_clk, 0);
  set(design.p_clk, 1);
  design.Design::eval();
  sample();
  design.Design::commit();
}
