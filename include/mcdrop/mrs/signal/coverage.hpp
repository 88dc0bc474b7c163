#pragma once

#include <cmath>
#include <string>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// The acquisitions that a basis, and a model trained on it, are right for.
struct Coverage {
  double low_mhz = 0, high_mhz = 0;
  double te_ms = 0;
  Localisation sequence = Localisation::press;

  /// Magnets drift and consoles round: 0.5 % in field and under 1 ms in echo time are allowed for.
  bool covers(double mhz, double echo_ms, Localisation localisation) const {
    return mhz >= 0.995 * low_mhz && mhz <= 1.005 * high_mhz && std::abs(echo_ms - te_ms) < 1 &&
           localisation == sequence;
  }

  bool operator==(const Coverage&) const = default;
};

/// Scanners that are sold as 3 T.
constexpr Coverage coverage_at_3t(double te_ms, Localisation sequence) { return {123, 128, te_ms, sequence}; }

/// For example "PRESS, TE 30 ms, 123-128 MHz".
inline std::string describe(const Coverage& coverage) {
  const std::string high = coverage.high_mhz > coverage.low_mhz ? text('-', coverage.high_mhz) : "";
  return text(title_of(coverage.sequence), ", TE ", coverage.te_ms, " ms, ", coverage.low_mhz, high, " MHz");
}

}  // namespace mcdrop::mrs
