#pragma once

#include <optional>
#include <string>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// The acquisitions that a basis, and a model trained on it, are right for.
struct Coverage {
  double low_mhz = 0, high_mhz = 0;
  double te_ms = 0;
  Localisation sequence = Localisation::press;
  /// If it is set, every echo time from `te_ms` to this is covered, in every sequence.
  std::optional<double> longest_te_ms{};

  /// Magnets drift and consoles round: 0.5 % in field and under 1 ms in echo time are allowed for.
  bool covers(double mhz, double echo_ms, Localisation localisation) const {
    return is_within(mhz, 0.995 * low_mhz, 1.005 * high_mhz) && echo_ms > te_ms - 1 &&
           echo_ms < longest_te_ms.value_or(te_ms) + 1 && (longest_te_ms || localisation == sequence);
  }

  bool operator==(const Coverage&) const = default;
};

/// Scanners that are sold as 3 T.
constexpr Coverage coverage_at_3t(double te_ms, Localisation sequence) { return {123, 128, te_ms, sequence}; }

/// For example "PRESS, TE 30 ms, 123-128 MHz".
inline std::string describe(const Coverage& coverage) {
  const std::string high = coverage.high_mhz > coverage.low_mhz ? text('-', coverage.high_mhz) : "";
  const auto& longest = coverage.longest_te_ms;
  return text(longest ? "any sequence" : title_of(coverage.sequence), ", TE ", coverage.te_ms,
              longest ? text('-', *longest) : "", " ms, ", coverage.low_mhz, high, " MHz");
}

}  // namespace mcdrop::mrs
