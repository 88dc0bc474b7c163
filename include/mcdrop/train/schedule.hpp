#pragma once

#include <cmath>
#include <functional>
#include <numbers>

namespace mcdrop {

/// The factor on the learning rate, from the share of the training that is done.
using Schedule = std::function<double(double)>;

inline Schedule constant_rate() {
  return [](double) { return 1.0; };
}

/// Rises from 0 over the first `warm_up` of the training, then falls back along half a cosine.
inline Schedule cosine_decay(double warm_up = 0.02) {
  return [warm_up](double done) {
    if (done < warm_up) return done / warm_up;
    return (1 + std::cos(std::numbers::pi * (done - warm_up) / (1 - warm_up))) / 2;
  };
}

}  // namespace mcdrop
