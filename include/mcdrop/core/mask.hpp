#pragma once

#include <cstdint>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/portable.hpp"
#include "mcdrop/core/random.hpp"

MCDROP_PORTABLE(
    circle, namespace mcdrop {
      /// The arithmetic of a Mask.
      struct Circle {
        unsigned first_key, second_key, arc;

        /// Replaces a unit's number, or a vector of them, by its point on the circle. A unit is kept if its point is at
        /// least `arc`. The keys come from Philox; the hash is Wellons's three-round one, which costs a few cycles a
        /// vector.
        template <class Words>
        [[gnu::always_inline]] void place(Words& x, const Words& steps) const {
          x += first_key;
          x = ((x ^ (x >> 17)) * 0xed5ad4bbU) ^ second_key;
          x = (x ^ (x >> 11)) * 0xac4c1b51U;
          x = (x ^ (x >> 15)) * 0x31848babU;
          x = (x ^ (x >> 14)) + steps * arc;
        }

        bool keeps(unsigned unit, unsigned steps) const {
          place(unit, steps);
          return unit >= arc;
        }
      };
    })

namespace mcdrop {

inline void check_dropout_rate(double rate) {
  if (!(rate >= 0 && rate < 1)) fail<ArgumentError>("dropout: expected a rate in [0, 1), got ", rate);
}

/// A dropout layer's place in a network. Sites count from 0 in the order of the calls.
struct DropoutSite {
  Index number = 0;
  double rate = 0;
  /// If true, whole channels are dropped. Otherwise a unit is an element, numbered in row-major order within its
  /// example.
  bool whole_channels = false;

  bool operator==(const DropoutSite&) const = default;

  /// What a kept unit is multiplied by, so that its expected value is unchanged.
  double gain() const { return 1 / (1 - rate); }
};

/// How many arcs each unit's point is moved on (see Mask), as a periodic table. All are zero by default.
struct Steps {
  /// The table goes on for this many entries past its period, repeating its start, so that a vector load need not
  /// wrap round. No period is shorter.
  static constexpr Index overhang = 16;
  static constexpr std::uint32_t zeros[2 * overhang]{};

  const std::uint32_t* table = zeros;
  Index period = overhang;
  Index offset = 0;

  Index position(Index unit) const { return (unit + offset) % period; }
};

/// Which units one site keeps in one sampled network.
///
/// Each unit has a random point on a circle, a pure function of seed, site, label and unit. It is dropped if the point
/// lies on an arc that is `rate` of the circle, after moving on by its number of steps, each one arc long. Whatever
/// the steps, the units are independent Bernoulli draws; masks that share a label are related through them.
class Mask {
 public:
  Mask(std::uint64_t seed, const DropoutSite& site, Index label, const Steps& steps = {}) : steps_(steps) {
    Random key = Random(seed, Purpose::masks).fork(site.number).fork(label);
    circle_ = {key.bits(), key.bits(), static_cast<std::uint32_t>(site.rate * 0x1p32)};
  }

  bool keeps(Index unit) const {
    return circle_.keeps(static_cast<std::uint32_t>(unit), steps_.table[steps_.position(unit)]);
  }

  const Circle& circle() const { return circle_; }
  const Steps& steps() const { return steps_; }

 private:
  Circle circle_{};
  Steps steps_;
};

}  // namespace mcdrop
