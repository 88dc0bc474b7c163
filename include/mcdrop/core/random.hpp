#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// What random numbers are for. One seed gives each purpose a stream of its own.
enum class Purpose : std::uint32_t { general, masks, shuffling };

/// A counter-based stream of random numbers (Philox4x32-10, Salmon et al. 2011): the same on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed, Purpose purpose = Purpose::general) : key_(seed), purpose_(purpose) {}

  /// An independent stream that depends on this stream's seed and on `label` alone, not on what has been drawn.
  Random fork(std::uint64_t label) const {
    const auto words = block(label, 1);
    return Random(join(words[0], words[1]), purpose_);
  }

  std::uint32_t bits() {
    if (drawn_ % 4 == 0) words_ = block(drawn_ / 4, 0);
    return words_[drawn_++ % 4];
  }

  /// Uniform on the open interval (low, high).
  double uniform(double low = 0, double high = 1) { return low + (high - low) * (bits() + 0.5) * 0x1p-32; }

  /// Gaussian, by Box and Muller's transform.
  double normal(double mean = 0, double sd = 1) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return mean + sd * radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Uniform on 0, ..., count - 1.
  Index below(Index count) {
    const std::uint32_t first = bits();
    return static_cast<Index>(join(first, bits()) % static_cast<std::uint64_t>(count));
  }

  /// 0, ..., count - 1 in random order.
  std::vector<Index> permutation(Index count) {
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

 private:
  static std::uint64_t join(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }
  static std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
  static std::uint32_t high(std::uint64_t word) { return low(word >> 32); }

  std::array<std::uint32_t, 4> block(std::uint64_t counter, std::uint32_t domain) const {
    std::array words{low(counter), high(counter), domain, static_cast<std::uint32_t>(purpose_)};
    std::array key{low(key_), high(key_)};
    for (int round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0], second = std::uint64_t{0xCD9E8D57} * words[2];
      words = {high(second) ^ words[1] ^ key[0], low(second), high(first) ^ words[3] ^ key[1], low(first)};
      key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
    }
    return words;
  }

  std::uint64_t key_;
  Purpose purpose_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint32_t, 4> words_{};
};

}  // namespace mcdrop
