#pragma once

#include <cstdint>

#include "mcdrop/core/orthogonal_masks.hpp"

namespace mcdrop {

/// A draw is one sampled network: a mask for every dropout site. Example n of a batch takes draw `first + n /
/// examples_per_draw`. A draw is a pass in prediction, and an example in training.
struct Draws {
  std::uint64_t seed = 0;
  Index first = 0;
  Index examples_per_draw = 1;
  const OrthogonalMasks* orthogonal = nullptr;  ///< If it is null, the draws are independent.
  Index window = 0;  ///< The sliding window's number. Windows drop the same channels, but different elements.
  /// If this is not negative, each example has masks of its own, and this is the number of the batch's first.
  Index first_example = -1;

  /// How many consecutive examples of a batch share their masks.
  Index examples_per_mask() const { return first_example < 0 ? examples_per_draw : 1; }

  Mask mask(const DropoutSite& site, Index example) const {
    const Index draw = first + example / examples_per_draw;
    std::uint64_t key = seed;
    if (first_example >= 0) key = derived_seed(key, 2 * (first_example + example % examples_per_draw));
    if (window > 0 && !site.whole_channels) key = derived_seed(key, 2 * window + 1);
    return orthogonal ? orthogonal->mask(key, site, draw) : Mask(key, site, draw);
  }

 private:
  static std::uint64_t derived_seed(std::uint64_t from, Index label) {
    Random random = Random(from).fork(label);
    const std::uint64_t high = random.bits();
    return high << 32 | random.bits();
  }
};

}  // namespace mcdrop
