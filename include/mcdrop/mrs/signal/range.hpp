#pragma once

#include <cmath>

#include "mcdrop/core/random.hpp"

namespace mcdrop::mrs {

struct Range {
  double low = 0, high = 0;

  double middle() const { return (low + high) / 2; }
  double uniform(Random& random) const { return random.uniform(low, high); }
  double log_uniform(Random& random) const { return low * std::pow(high / low, random.uniform()); }

  bool operator==(const Range&) const = default;
};

}  // namespace mcdrop::mrs
