#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "mcdrop/backend/cpu/dispatch.hpp"

namespace mcdrop::cpu {

/// Adding this rounds a float below 2^22 to a whole number, which is then in the low bits of the sum.
inline constexpr float rounding_offset = 0x1.8p23F;

/// What each 32-bit lane of a product's factors holds: a float, two bfloat16, or four bytes.
enum class Packing { floats, halves, bytes, small_bytes };

/// W floats in a register.
template <int W>
struct Floats {
  using Native = typename Instructions<W>::Native;
  using Words = typename Instructions<W>::Words;

  Native v;

  MCDROP_INLINE Floats() : v{} {}
  MCDROP_INLINE Floats(float all) {
    Native lanes;
    Instructions<W>::broadcast(lanes, all);
    v = lanes;
  }
  MCDROP_INLINE explicit Floats(const Native& native) : v(native) {}
  // A copy constructor that is not trivial gives the type one calling convention under every instruction set.
  MCDROP_INLINE Floats(const Floats& other) : v(other.v) {}
  Floats& operator=(const Floats&) = default;

  // These cast rather than call memcpy, which may alias anything and so makes the compiler reload every index.
  MCDROP_INLINE static Floats load(const float* from) {
    Floats x;
    x.v = *reinterpret_cast<const typename Instructions<W>::Unaligned*>(from);
    return x;
  }
  MCDROP_INLINE void store(float* to) const { *reinterpret_cast<typename Instructions<W>::Unaligned*>(to) = v; }

  /// The first `count` lanes, or all.
  MCDROP_INLINE void store(float* to, Index count) const {
    if (count >= W) return store(to);
    const Native copy = v;
    Instructions<W>::store_first(copy, to, count);
  }

  /// Lane i is element(i), for what no vector instruction does.
  template <class Element>
  MCDROP_INLINE static Floats from_lanes(Element element) {
    float lanes[W];
    for (int lane = 0; lane < W; ++lane) lanes[lane] = element(lane);
    return load(lanes);
  }

  /// Adds to each lane the products of what that lane holds in a and in b. The bytes of a are unsigned and those of b
  /// signed, and their sums are 32-bit integers.
  template <Packing P>
  MCDROP_INLINE void add_products(const Floats& a, const Floats& b) {
    Native sums = v;
    const Native first = a.v, second = b.v;
    if constexpr (P == Packing::floats) sums = first * second + sums;
    if constexpr (P == Packing::halves) Instructions<W>::add_half_products(sums, first, second);
    if constexpr (P == Packing::bytes) Instructions<W>::add_byte_products(sums, first, second);
    if constexpr (P == Packing::small_bytes) Instructions<W>::add_small_byte_products(sums, first, second);
    v = sums;
  }

  /// Each lane holds those of a and b, rounded to bfloat16.
  MCDROP_INLINE friend Floats as_halves(const Floats& a, const Floats& b) {
    const Words low = reinterpret_cast<Words>(a.v) + 0x8000U, high = reinterpret_cast<Words>(b.v) + 0x8000U;
    return Floats(reinterpret_cast<Native>(low >> 16U | (high & 0xffff0000U)));
  }

  /// Reads the lanes as 32-bit integers, and converts them to floats.
  MCDROP_INLINE Floats from_integers() const {
    return Floats(__builtin_convertvector(reinterpret_cast<decltype(v < v)>(v), Native));
  }

  /// Zero where the word is 0, and unchanged where it is all ones.
  MCDROP_INLINE Floats masked(const std::uint32_t* words) const {
    Words mask;
    std::memcpy(&mask, words, sizeof mask);
    return Floats(reinterpret_cast<Native>(reinterpret_cast<Words>(v) & mask));
  }

  /// Lane i is this vector's lane number lanes[i].
  MCDROP_INLINE Floats permuted(const std::uint32_t* lanes) const {
    Words chosen;
    std::memcpy(&chosen, lanes, sizeof chosen);
    Native copy = v;
    Instructions<W>::permute(copy, chosen);
    return Floats(copy);
  }

  /// Zero past the first `count` lanes.
  MCDROP_INLINE Floats first(Index count) const {
    static constexpr auto ones_then_zeros = [] {
      std::array<std::uint32_t, 2 * W> words{};
      std::fill_n(words.begin(), W, ~0U);
      return words;
    }();
    return count >= W ? *this : masked(ones_then_zeros.data() + W - count);
  }

  /// Reduces the lanes to one number with join(a, b), halving the width at each step.
  template <class Join>
  MCDROP_INLINE float fold(Join join) const {
    if constexpr (W == 4) {
      const Floats pairs = join(*this, Floats(__builtin_shufflevector(v, v, 2, 3, 0, 1)));
      return join(pairs, Floats(__builtin_shufflevector(pairs.v, pairs.v, 1, 0, 3, 2))).v[0];
    } else {
      return join(half<0>(std::make_index_sequence<W / 2>()), half<W / 2>(std::make_index_sequence<W / 2>()))
          .fold(join);
    }
  }

  // clang-format off
  MCDROP_INLINE float sum() const { return fold([](const auto& a, const auto& b) MCDROP_INLINE { return a + b; }); }
  MCDROP_INLINE float least() const { return fold([](const auto& a, const auto& b) MCDROP_INLINE { return min(a, b); }); }
  MCDROP_INLINE float greatest() const { return fold([](const auto& a, const auto& b) MCDROP_INLINE { return max(a, b); }); }
  // clang-format on

  // clang-format off
  MCDROP_INLINE friend Floats operator+(const Floats& a, const Floats& b) { return Floats(a.v + b.v); }
  MCDROP_INLINE friend Floats operator-(const Floats& a, const Floats& b) { return Floats(a.v - b.v); }
  MCDROP_INLINE friend Floats operator*(const Floats& a, const Floats& b) { return Floats(a.v * b.v); }
  MCDROP_INLINE friend Floats operator/(const Floats& a, const Floats& b) { return Floats(a.v / b.v); }
  /// a * b + c
  MCDROP_INLINE friend Floats mul_add(const Floats& a, const Floats& b, const Floats& c) { return Floats(a.v * b.v + c.v); }
  MCDROP_INLINE friend Floats max(const Floats& a, const Floats& b) { return Floats(a.v > b.v ? a.v : b.v); }
  MCDROP_INLINE friend Floats max_or_nan(const Floats& a, const Floats& b) { return Floats(a.v <= b.v ? b.v : b.v < a.v ? a.v : a.v + b.v); }
  MCDROP_INLINE friend Floats min(const Floats& a, const Floats& b) { return Floats(a.v < b.v ? a.v : b.v); }
  // clang-format on

  MCDROP_INLINE friend Floats if_greater(const Floats& a, const Floats& b, const Floats& then,
                                         const Floats& otherwise) {
    return Floats(a.v > b.v ? then.v : otherwise.v);
  }

 private:
  template <int Offset, std::size_t... I>
  MCDROP_INLINE Floats<W / 2> half(std::index_sequence<I...>) const {
    return Floats<W / 2>(__builtin_shufflevector(v, v, (Offset + I)...));
  }
};

namespace detail {

template <class Pattern, int W, std::size_t... I>
MCDROP_INLINE inline Floats<W> shuffle(const Floats<W>& a, const Floats<W>& b, std::index_sequence<I...>) {
  return Floats<W>(__builtin_shufflevector(a.v, b.v, Pattern{}(static_cast<int>(I))...));
}

}  // namespace detail

/// Lane i is lane pattern(i) of a followed by b.
template <int W, class Pattern>
MCDROP_INLINE inline Floats<W> shuffle(const Floats<W>& a, const Floats<W>& b, Pattern /*pattern*/) {
  return detail::shuffle<Pattern>(a, b, std::make_index_sequence<W>());
}

template <int W, std::size_t N>
using Registers = std::array<Floats<W>, N>;

/// {element(0), ..., element(N - 1)}
template <std::size_t N, class Element>
MCDROP_INLINE inline auto unrolled(Element element) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) MCDROP_INLINE {
    return std::array<decltype(element(0)), N>{element(static_cast<Index>(I))...};
  }(std::make_index_sequence<N>());
}

template <int W, std::size_t N>
MCDROP_INLINE inline Registers<W, N> load_registers(const float* from, Index stride) {
  return unrolled<N>([&](Index i) MCDROP_INLINE { return Floats<W>::load(from + i * stride); });
}

template <int W, std::size_t N>
MCDROP_INLINE inline void store_registers(const Registers<W, N>& line, float* to, Index stride) {
  MCDROP_UNROLL
  for (std::size_t i = 0; i < N; ++i) line[i].store(to + static_cast<Index>(i) * stride);
}

/// The even and the odd lanes of a followed by b.
template <int W>
MCDROP_INLINE inline Registers<W, 2> unzip(const Floats<W>& a, const Floats<W>& b) {
  return {shuffle(a, b, [](int i) { return 2 * i; }), shuffle(a, b, [](int i) { return 2 * i + 1; })};
}

/// The inverse of `unzip`.
template <int W>
MCDROP_INLINE inline Registers<W, 2> zip(const Floats<W>& even, const Floats<W>& odd) {
  return {shuffle(even, odd, [](int i) { return i / 2 + i % 2 * W; }),
          shuffle(even, odd, [](int i) { return W / 2 + i / 2 + i % 2 * W; })};
}

/// The first `count` floats of two vectors, or all.
template <int W>
MCDROP_INLINE inline void store_pair(const Registers<W, 2>& pair, float* to, Index count) {
  pair[0].store(to, count);
  if (count > W) pair[1].store(to + W, count - W);
}

/// Transposes the 4x4 matrix in each group of four lanes. No lane leaves its group, which is cheap at any width.
template <int W>
MCDROP_INLINE inline Registers<W, 4> transpose_quads(const Registers<W, 4>& x) {
  const auto low = [](int i) { return i / 4 * 4 + i % 4 / 2 + i % 2 * W; };
  const auto high = [](int i) { return i / 4 * 4 + 2 + i % 4 / 2 + i % 2 * W; };
  const auto a = shuffle(x[0], x[2], low), b = shuffle(x[1], x[3], low);
  const auto c = shuffle(x[0], x[2], high), d = shuffle(x[1], x[3], high);
  return {shuffle(a, b, low), shuffle(a, b, high), shuffle(c, d, low), shuffle(c, d, high)};
}

/// Group g of four lanes comes from address(g).
template <int W, class Address>
MCDROP_INLINE inline Floats<W> load_quads(Address address, Index group = 0) {
  if constexpr (W == 4) {
    return Floats<4>::load(address(group));
  } else {
    const auto low = load_quads<W / 2>(address, group), high = load_quads<W / 2>(address, group + W / 8);
    return [&]<std::size_t... I>(std::index_sequence<I...>) MCDROP_INLINE {
      return Floats<W>(__builtin_shufflevector(low.v, high.v, I...));
    }(std::make_index_sequence<W>());
  }
}

/// Lane i of the j-th vector is address(i)[j].
template <int W, class Address>
MCDROP_INLINE inline Registers<W, 4> gather_quads(Address address) {
  return transpose_quads(unrolled<4>([&](Index lane) MCDROP_INLINE {
    return load_quads<W>([&](Index group) MCDROP_INLINE { return address(4 * group + lane); });
  }));
}

/// call<N>() for N = n, clamped to [Least, Most].
template <int Least, int Most, class Call>
MCDROP_INLINE inline void with_constant(Index n, Call call) {
  if constexpr (Most > Least) {
    if (n < Most) return with_constant<Least, Most - 1>(n, call);
  }
  call.template operator()<Most>();
}

/// visit(i, count) for i = 0, W, 2W, ... below `size`. `count` lanes are inside: W, except at the end.
template <int W, class Visit>
MCDROP_INLINE inline void for_each_vector(Index size, Visit visit) {
  Index i = 0;
  for (; i + W <= size; i += W) visit(i, W);
  if (i < size) visit(i, size - i);
}

/// to[i...] = compute(i) for exactly `size` floats.
template <int W, class Compute>
MCDROP_INLINE inline void generate(float* to, Index size, Compute compute) {
  for_each_vector<W>(size, [&](Index i, Index count) MCDROP_INLINE { compute(i).store(to + i, count); });
}

}  // namespace mcdrop::cpu
