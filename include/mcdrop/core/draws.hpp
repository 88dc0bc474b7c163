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

  Mask mask(const DropoutSite& site, Index example) const {
    const Index draw = first + example / examples_per_draw;
    return orthogonal ? orthogonal->mask(seed, site, draw) : Mask(seed, site, draw);
  }
};

}  // namespace mcdrop
