#pragma once

// Linear maps along one axis. Resizing, padding, cropping, adaptive averaging and picking elements are all such maps,
// and so are their gradients, so a back end needs one kernel for them all.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// A sparse matrix: each output sample is a weighted sum of a few input samples.
class AxisMap {
 public:
  struct Term {
    Index input;
    double weight;

    auto operator<=>(const Term&) const = default;
  };

  /// row(output, add) calls add(input, weight) for each term of that output.
  template <class Row>
  AxisMap(Index inputs, Index outputs, Row row) : inputs_(inputs) {
    if (outputs < 1 || outputs > max_outputs) {
      fail<ShapeError>("expected an axis of 1 to ", max_outputs, " samples, got ", outputs);
    }
    for (Index output = 0; output < outputs; ++output) {
      const std::size_t earlier_terms = terms_.size();
      row(output, [&](Index input, double weight) {
        if (input < 0 || input >= inputs) fail<ShapeError>("expected an index below ", inputs, ", got ", input);
        if (terms_.size() > earlier_terms && terms_.back().input == input) {
          terms_.back().weight += weight;
        } else if (weight != 0) {
          terms_.push_back({input, weight});
        }
      });
      ends_.push_back(std::ssize(terms_));
    }
  }

  /// Output i is input source(i).
  template <class Source>
  static AxisMap picking(Index inputs, Index outputs, Source source) {
    return {inputs, outputs, [&](Index i, auto add) { add(source(i), 1); }};
  }

  static AxisMap identity(Index size) {
    return picking(size, size, [](Index i) { return i; });
  }

  Index inputs() const { return inputs_; }
  Index outputs() const { return std::ssize(ends_) - 1; }
  std::span<const Term> operator[](Index output) const {
    return {terms_.data() + ends_[output], terms_.data() + ends_[output + 1]};
  }

  AxisMap transposed() const {
    std::vector<std::vector<Term>> columns(inputs_);
    for (Index output = 0; output < outputs(); ++output) {
      for (const Term& term : (*this)[output]) columns[term.input].push_back({output, term.weight});
    }
    return {outputs(), inputs_, [&](Index i, auto add) {
              for (const Term& term : columns[i]) add(term.input, term.weight);
            }};
  }

  auto operator<=>(const AxisMap&) const = default;

 private:
  static constexpr Index max_outputs = Index{1} << 28;

  Index inputs_;
  std::vector<Term> terms_;
  std::vector<Index> ends_{0};  // The terms of output i lie from ends_[i] up to ends_[i + 1].
};

/// A map for each of depth, height and width.
using Resampling = std::array<AxisMap, 3>;

/// `mirror` keeps every input sample in place, and fills the extra outputs at the end by reflection. The other values
/// are the modes of PyTorch's `interpolate`; the `aligned` ones have `align_corners=True`.
enum class Interpolation { nearest, linear, mirror, nearest_exact, linear_aligned, cubic, cubic_aligned };

enum class Padding { zeros, reflect, replicate, circular };

/// Adds `before` and `after` samples at the two ends. A negative number crops.
inline AxisMap padding_map(Padding mode, Index size, Index before, Index after) {
  const Index period = mode == Padding::circular ? size : std::max<Index>(2 * size - 2, 1);
  return {size, size + before + after, [&](Index output, auto add) {
            const Index at = output - before, wrapped = (at % period + period) % period;
            if (mode == Padding::zeros && at >= 0 && at < size) add(at, 1);
            if (mode == Padding::reflect) add(std::min(wrapped, period - wrapped), 1);
            if (mode == Padding::replicate) add(std::clamp<Index>(at, 0, size - 1), 1);
            if (mode == Padding::circular) add(wrapped, 1);
          }};
}

/// `factor` is PyTorch's `scale_factor`. It differs from to / from where the size was rounded down.
inline AxisMap interpolation_map(Interpolation method, Index from, Index to, std::optional<double> factor = {}) {
  using enum Interpolation;
  if (method == mirror) return padding_map(Padding::reflect, from, 0, to - from);
  const double step = factor ? 1 / *factor : static_cast<double>(from) / static_cast<double>(to);
  const auto inside = [&](double i) { return static_cast<Index>(std::clamp(i, 0.0, static_cast<double>(from - 1))); };
  return {from, to, [&](Index output, auto add) {
            const auto i = static_cast<double>(output);
            if (method == nearest || method == nearest_exact) {
              // PyTorch finds the nearest sample in float, which decides the ties.
              const float centre = static_cast<float>(i) + (method == nearest ? 0 : 0.5F);
              return add(inside(std::floor(centre * static_cast<float>(step))), 1);
            }
            const bool aligned = method == linear_aligned || method == cubic_aligned;
            const double position = aligned ? i * (from - 1.0) / std::max(to - 1.0, 1.0) : (i + 0.5) * step - 0.5;
            const double low = std::floor(position);
            if (method == linear || method == linear_aligned) {
              add(inside(low), 1 - (position - low));
              return add(inside(low + 1), position - low);
            }
            for (const double tap : {low - 1, low, low + 1, low + 2}) {  // Keys's cubic kernel, with a = -3/4.
              const double d = std::abs(position - tap);
              add(inside(tap), d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (((d - 5) * d + 8) * d - 4));
            }
          }};
}

}  // namespace mcdrop
