#pragma once

#include <cstdint>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/random.hpp"

namespace mcdrop {

inline void check_dropout_rate(double rate) {
  if (!(rate >= 0 && rate < 1)) fail<ArgumentError>("dropout: expected a rate in [0, 1), got ", rate);
}

/// Which units one dropout layer keeps in one sampled network: a pure function of seed, site, draw and unit.
/// A draw is a pass in prediction, and an example in training.
class Mask {
 public:
  Mask(std::uint64_t seed, Index site, Index draw, double rate)
      : threshold_(static_cast<std::uint32_t>(rate * 0x1p32)) {
    Random key = Random(seed, Purpose::masks).fork(site).fork(draw);
    first_key_ = key.bits();
    second_key_ = key.bits();
  }

  bool keeps(Index unit) const {
    auto word = static_cast<std::uint32_t>(unit);
    scramble(word);
    return word >= threshold();
  }

  /// Turns a unit's number, or a vector of them, into random bits. The unit is kept from `threshold()` up.
  /// Philox makes the key; this is Wellons's three-round integer hash, which costs a few cycles for a whole vector.
  template <class Words>
  [[gnu::always_inline]] void scramble(Words& x) const {
    x += first_key_;
    x = ((x ^ (x >> 17)) * 0xed5ad4bbU) ^ second_key_;
    x = (x ^ (x >> 11)) * 0xac4c1b51U;
    x = (x ^ (x >> 15)) * 0x31848babU;
    x ^= x >> 14;
  }

  std::uint32_t threshold() const { return threshold_; }

 private:
  std::uint32_t first_key_ = 0, second_key_ = 0, threshold_;
};

/// The sampled networks that a batch goes through: example n takes draw `first + n / examples_per_draw`.
struct Draws {
  std::uint64_t seed = 0;
  Index first = 0;
  Index examples_per_draw = 1;
};

/// A dropout layer's place in a network. Sites count from 0 in the order of the calls.
struct DropoutSite {
  Index number = 0;
  double rate = 0;
  /// A unit is a channel; otherwise it is an element, numbered in row-major order within its example.
  bool whole_channels = false;

  bool operator==(const DropoutSite&) const = default;

  Mask mask(const Draws& draws, Index example) const {
    return {draws.seed, number, draws.first + example / draws.examples_per_draw, rate};
  }

  /// What a kept unit is multiplied by, so that its expected value is unchanged.
  double gain() const { return 1 / (1 - rate); }
};

}  // namespace mcdrop
