#pragma once

// Batch norm over a batch that is spread over a team, so that it gives what one process would.

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/graph/op.hpp"

namespace mcdrop::ops {

/// Moves per-channel numbers between the back end's memory and the team.
template <class T, class B>
struct ChannelNumbers {
  const Forward<T, B>& step;
  Index channels = step.shape.channels();
  double own_count = static_cast<double>(step.shape.batch() * step.shape.plane_size());

  std::vector<T> download(const T* array) const {
    std::vector<T> values(channels, 1);
    if (array) B::Memory::download(array, values.data(), channels);
    return values;
  }

  template <class Element>
  std::shared_ptr<T> upload(Element element) const {
    std::vector<T> values(channels);
    for (Index c = 0; c < channels; ++c) values[c] = T(element(c));
    auto array = step.run.workspace->take(channels);
    B::Memory::upload(values.data(), array.get(), channels);
    return array;
  }

  /// Turns this member's sums, sums(c) = {first, second}, into means over the whole team. The result holds all the
  /// firsts, then all the seconds, and last the team's number of elements.
  template <class Sums>
  std::vector<double> team_means(Sums sums) const {
    std::vector<double> means(2 * channels + 1, own_count);
    for (Index c = 0; c < channels; ++c) std::tie(means[c], means[channels + c]) = sums(c);
    step.run.team->sum(std::span(means));
    for (Index i = 0; i < 2 * channels; ++i) means[i] /= means.back();
    return means;
  }
};

/// Replaces this member's statistics by the team's, and gives the number of elements behind those.
template <class T, class B>
Index share_statistics(const Forward<T, B>& step, Statistics<T>& statistics) {
  const ChannelNumbers<T, B> numbers{step};
  const auto mean = numbers.download(statistics.mean.get()), variance = numbers.download(statistics.variance.get());
  const auto moments = numbers.team_means([&](Index c) {
    return std::pair(numbers.own_count * mean[c], numbers.own_count * (variance[c] + double{mean[c]} * mean[c]));
  });
  statistics.mean = numbers.upload([&](Index c) { return moments[c]; });
  statistics.variance =
      numbers.upload([&](Index c) { return std::max(moments[numbers.channels + c] - moments[c] * moments[c], 0.0); });
  return std::lround(moments.back());
}

/// Passes back what flows through the team's statistics: -weight / deviation * (mean(dy) + z * mean(dy * z)). That is
/// the normalised input z under another weight and bias. The arguments are this member's sums of dy * z and of dy.
template <class T, class B>
void pass_back_through_statistics(const Backward<T, B>& step, Norm<T> norm, const T* own_dy_z, const T* own_dy) {
  const ChannelNumbers<T, B> numbers{step};
  const auto dy_z = numbers.download(own_dy_z), dy = numbers.download(own_dy);
  const auto weight = numbers.download(norm.weight.get()), variance = numbers.download(norm.statistics.variance.get());
  const auto means = numbers.team_means([&](Index c) { return std::pair(dy_z[c], dy[c]); });
  const auto scaled = [&](Index first) {
    return numbers.upload(
        [&](Index c) { return -weight[c] / std::sqrt(variance[c] + norm.epsilon) * means[first + c]; });
  };
  norm.weight = scaled(0);
  norm.bias = scaled(numbers.channels);
  Value<T> term{step.shape, step.input(0).sources};
  term.sources.front().norm = norm;
  step.pass_back(0, term);
}

}  // namespace mcdrop::ops
