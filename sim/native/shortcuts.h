// Shortcuts through CXXRTL's runtime, which change no result. The library's operators loop over 32-bit chunks and
// rebuild a whole word for each part of a concatenation, which makes wide designs slow to compile and to run.
#pragma once

#include <cxxrtl/cxxrtl.h>

#define INLINE inline __attribute__((always_inline))

namespace cxxrtl {

// The 32 bits from `Start` up.
template <size_t Start, size_t Bits> INLINE uint32_t chunk_at(const value<Bits> &whole) {
  constexpr size_t index = Start / 32, shift = Start % 32;
  uint32_t chunk = whole.data[index] >> shift;
  if constexpr (shift > 0 && index + 1 < value<Bits>::chunks) chunk |= whole.data[index + 1] << (32 - shift);
  return chunk;
}

template <size_t Bits, size_t Stop, size_t Start>
struct slice_expr<value<Bits>, Stop, Start> : expr_base<slice_expr<value<Bits>, Stop, Start>> {
  static constexpr size_t bits = Stop - Start + 1;
  value<Bits> &whole;

  INLINE slice_expr(value<Bits> &whole) : whole(whole) {}
  INLINE void operator=(const value<bits> &part) { whole = whole.template blit<Stop, Start>(part); }
  INLINE operator value<bits>() const { return val(); }
  INLINE value<bits> val() const { return gather(std::make_index_sequence<value<bits>::chunks - 1>()); }

  template <size_t... Index> INLINE value<bits> gather(std::index_sequence<Index...>) const {
    return value<bits>{chunk_at<Start + 32 * Index>(whole)...,
                       chunk_at<Start + 32 * sizeof...(Index)>(whole) & value<bits>::msb_mask};
  }
};

// ORs a part into a word, from bit `Start` up.
template <size_t Start, size_t Done = 0, size_t Bits, size_t PartBits>
INLINE void deposit(value<Bits> &whole, const value<PartBits> &part) {
  constexpr size_t index = (Start + Done) / 32, shift = Start % 32;
  whole.data[index] |= part.data[Done / 32] << shift;
  if constexpr (shift > 0 && shift + PartBits - Done > 32)
    whole.data[index + 1] |= part.data[Done / 32] >> (32 - shift);
  if constexpr (Done + 32 < PartBits) deposit<Start, Done + 32>(whole, part);
}

template <size_t Start, size_t Bits, class T, size_t Stop, size_t From>
INLINE void deposit(value<Bits> &whole, const slice_expr<T, Stop, From> &part) {
  deposit<Start>(whole, part.val());
}

template <size_t Start, size_t Bits, class High, class Low>
INLINE void deposit(value<Bits> &whole, const concat_expr<High, Low> &parts) {
  deposit<Start>(whole, parts.ls_expr);
  deposit<Start + Low::bits>(whole, parts.ms_expr);
}

// A concatenation of three parts or more.
template <class A, class B, class Low>
struct concat_expr<concat_expr<A, B>, Low> : expr_base<concat_expr<concat_expr<A, B>, Low>> {
  static constexpr size_t high_bits = A::bits + B::bits, bits = high_bits + Low::bits;
  concat_expr<A, B> &ms_expr;
  Low &ls_expr;

  INLINE concat_expr(concat_expr<A, B> &high, Low &low) : ms_expr(high), ls_expr(low) {}
  INLINE void operator=(const value<bits> &whole) {
    ms_expr = whole.template rtrunc<high_bits>();
    ls_expr = whole.template trunc<Low::bits>();
  }
  INLINE operator value<bits>() const { return val(); }
  INLINE value<bits> val() const {
    value<bits> whole;
    deposit<0>(whole, *this);
    return whole;
  }
};

}  // namespace cxxrtl

// The generated code lives here, so these names hide the library's.
namespace cxxrtl_design {
using cxxrtl::value;

template <size_t Bits> INLINE uint64_t as_uu(const value<Bits> &number) {
  if constexpr (Bits <= 32) return number.data[0];
  else return number.data[0] | uint64_t(number.data[1]) << 32;
}

template <size_t Bits> INLINE int64_t as_ss(const value<Bits> &number) {
  return int64_t(as_uu(number) << (64 - Bits)) >> (64 - Bits);
}

template <size_t Bits> INLINE value<Bits> as_value(uint64_t number) {
  if constexpr (Bits <= 32) return value<Bits>{uint32_t(number) & value<Bits>::msb_mask};
  else return value<Bits>{uint32_t(number), uint32_t(number >> 32) & value<Bits>::msb_mask};
}

// Operands and results of 1 to 64 bits take the processor's own instructions. Signed ones wrap, by -fwrapv.
#define NATIVE(name, signs, op)                                                                                   \
  template <size_t Y, size_t A, size_t B> INLINE value<Y> name##_##signs(const value<A> &a, const value<B> &b) {  \
    if constexpr (Y <= 64 && A - 1 < 64 && B - 1 < 64) return as_value<Y>(as_##signs(a) op as_##signs(b));        \
    else return cxxrtl_yosys::name##_##signs<Y>(a, b);                                                            \
  }
#define BOTH(name, op) NATIVE(name, uu, op) NATIVE(name, ss, op)
BOTH(add, +) BOTH(sub, -) BOTH(mul, *) BOTH(and, &) BOTH(or, |) BOTH(xor, ^)
BOTH(eq, ==) BOTH(ne, !=) BOTH(lt, <) BOTH(le, <=) BOTH(gt, >) BOTH(ge, >=)
#undef BOTH
#undef NATIVE

// A write port that is not enabled queues nothing.
template <size_t Width> struct memory : cxxrtl::memory<Width> {
  using cxxrtl::memory<Width>::memory;
  INLINE void update(size_t index, const value<Width> &word, const value<Width> &mask, int priority = 0) {
    if (mask) cxxrtl::memory<Width>::update(index, word, mask, priority);
  }
};

}  // namespace cxxrtl_design
