#pragma once

#include <optional>
#include "mcdrop/backend/backend.hpp"

namespace mcdrop {

/// The running mean and variance of each element of an array, in double and on the back end's device.
/// Memory does not grow with the number of samples.
template <class B>
class Moments {
 public:
  explicit Moments(Index size) : mean_(Shape{size}), squares_(Shape{size}) {}

  Index count() const { return count_; }

  template <class T>
  void add(const T* sample) {
    ++count_;
    B::apply(mean_.size(), elementwise::Welford{1.0 / count_}, mean_.data(), squares_.data(), sample);
  }

  /// Adds `count` samples as if each were their mean, given their sums. If `weight` is given, it replaces Chan's factor
  /// on their mean's squared distance from the running mean.
  void add_mean_of(const double* sums, Index count, std::optional<double> weight = {}) {
    const double share = static_cast<double>(count) / static_cast<double>(count_ + count);
    B::apply(mean_.size(), elementwise::MergeMean{1.0 / count, share, weight.value_or(count_ * share)}, mean_.data(),
             squares_.data(), sums);
    count_ += count;
  }

  void merge(const Moments& other) {
    if (other.count_ == 0) return;
    const double share = static_cast<double>(other.count_) / static_cast<double>(count_ + other.count_);
    B::apply(mean_.size(), elementwise::Chan{share, count_ * share}, mean_.data(), squares_.data(), other.mean_.data(),
             other.squares_.data());
    count_ += other.count_;
  }

  /// These two arrays lie in the back end's memory. The second sums the squared deviations from the first.
  const double* means() const { return mean_.data(); }
  const double* squares() const { return squares_.data(); }

 private:
  TensorOn<double, B> mean_, squares_;
  Index count_ = 0;
};

}  // namespace mcdrop
