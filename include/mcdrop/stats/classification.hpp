#pragma once

// Class probabilities are (examples, classes, spatial axes...). Labels are class numbers, one for each position:
// (examples, spatial axes...), with or without a channel axis of 1.

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// The sum over the channels of term(x), as one channel.
template <class T, class Term>
Tensor<T> sum_channels(const Tensor<T>& x, Term term) {
  Tensor<T> sums(x.shape().with_channels(1));
  const T* from = x.data();
  for (Index n = 0; n < x.shape().batch(); ++n) {
    for (Index c = 0; c < x.shape().channels(); ++c) {
      for (T& sum : sums.example(n)) sum += term(*from++);
    }
  }
  return sums;
}

/// -p log(p), which is 0 at 0, and NaN at NaN.
template <class T>
T entropy_term(T p) {
  return p <= 0 ? T(0) : -p * std::log(p);
}

/// The entropy of the classes at each position, in nats.
template <class T>
Tensor<T> class_entropy(const Tensor<T>& probabilities) {
  return sum_channels(probabilities, [](T p) { return entropy_term(p); });
}

/// The number of the most probable class, as one channel.
template <class T>
Tensor<T> most_probable(const Tensor<T>& probabilities) {
  Tensor<T> labels(probabilities.shape().with_channels(1));
  const Index size = probabilities.shape().plane_size();
  for (Index i = 0; i < labels.size(); ++i) {
    const T* p = probabilities.example(i / size).data() + i % size;
    Index best = 0;
    for (Index c = 1; c < probabilities.shape().channels(); ++c) best = p[c * size] > p[best * size] ? c : best;
    labels[i] = T(best);
  }
  return labels;
}

namespace detail {

inline Index class_number(double label, Index classes) {
  if (!(label >= 0 && label < static_cast<double>(classes) && label == std::floor(label))) {
    fail<ArgumentError>("expected class numbers from 0 to ", classes - 1, ", got ", label);
  }
  return static_cast<Index>(label);
}

}  // namespace detail

/// Targets for `cross_entropy_loss`, from labels of shape (examples) or (examples, 1, spatial axes...).
template <class T>
Tensor<T> one_hot(const Tensor<T>& labels, Index classes) {
  if (labels.shape().channels() != 1) {
    fail<ShapeError>("one_hot: expected labels of shape (examples, 1, spatial axes...), got ", labels.shape());
  }
  Tensor<T> targets(labels.shape().with_channels(classes));
  const Index size = labels.shape().plane_size();
  for (Index i = 0; i < labels.size(); ++i) {
    targets.example(i / size)[detail::class_number(labels[i], classes) * size + i % size] = 1;
  }
  return targets;
}

/// Predictions in equal bins of the probability of their most probable class (Guo et al. 2017).
struct ConfidenceBins {
  struct Bin {
    double members = 0, confidence = 0, right = 0;  ///< Sums over the bin.
  };
  std::vector<Bin> bins = std::vector<Bin>(15);

  void add(double confidence, bool right) {
    const auto number = static_cast<Index>(std::ceil(confidence * static_cast<double>(bins.size()))) - 1;
    Bin& bin = bins[std::clamp<Index>(number, 0, std::ssize(bins) - 1)];
    bin = {bin.members + 1, bin.confidence + confidence, bin.right + (right ? 1 : 0)};
  }

  double calibration_error() const {
    double members = 0, error = 0;
    for (const Bin& bin : bins) members += bin.members, error += std::abs(bin.confidence - bin.right);
    return error / members;
  }
};

/// Expected calibration error (Guo et al. 2017): how far the probability of the most probable class lies from how often
/// it is right, averaged over equal bins of that probability.
template <class T>
double calibration_error(const Tensor<T>& probabilities, const Tensor<T>& labels, Index bins = 15) {
  const Index classes = probabilities.shape().channels(), size = probabilities.shape().plane_size();
  if (labels.empty() || labels.size() * classes != probabilities.size()) {
    fail<ShapeError>("calibration error: expected a label for each position of shape ", probabilities.shape(),
                     ", got shape ", labels.shape());
  }
  if (bins < 1) fail<ArgumentError>("calibration error: expected at least 1 bin, got ", bins);
  const Tensor<T> chosen = most_probable(probabilities);
  ConfidenceBins sums{std::vector<ConfidenceBins::Bin>(bins)};
  for (Index i = 0; i < labels.size(); ++i) {
    const auto choice = static_cast<Index>(chosen[i]);
    const double p = probabilities.example(i / size)[choice * size + i % size];
    if (!(p >= 0 && p < 1.001)) fail<ArgumentError>("calibration error: expected probabilities, got ", p);
    sums.add(p, detail::class_number(labels[i], classes) == choice);
  }
  return sums.calibration_error();
}

}  // namespace mcdrop
