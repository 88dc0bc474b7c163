#pragma once

// From one pass's output to the probabilities of its classes, and to the classes that it votes for.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "mcdrop/mc/class_scores.hpp"
#include "mcdrop/mc/options.hpp"

namespace mcdrop {

/// Turns a pass's output into class probabilities and votes. It views an example's output as rows of (channels,
/// positions), wherever its axis of classes lies.
class ClassHead {
 public:
  ClassHead(const Shape& output, const ClassScores& scores, const PredictOptions& options, Activation activation)
      : shape_(output), activation_(activation), temperature_(options.temperature), given_(scores.are_probabilities) {
    if (!(temperature_ > 0)) fail<ArgumentError>("expected a positive temperature, got ", temperature_);
    if (options.axis) {
      axis_ = output.axis(*options.axis);
      if (axis_ == 0) fail<ArgumentError>("axis: expected an axis of classes, got that of the examples");
      return;
    }
    for (Index axis = 1; scores.axis && axis < output.rank(); ++axis) {
      if (AxisInMemory::of(output, axis) != *scores.axis) continue;
      axis_ = axis;
      return;
    }
    // An output whose one channel was squeezed away gets it back.
    if (output.rank() == 1 || (scores.axis && scores.axis->size == 1 && output.channels() > 1)) {
      shape_ = with_rank(output, output.rank() + 1);
    }
  }

  Index axis() const { return axis_; }
  Index rows() const { return shape_.size_of(0, axis_); }
  Index channels() const { return shape_[axis_]; }
  Index positions() const { return shape_.size_of(axis_ + 1, shape_.rank()); }
  bool has_positions() const { return shape_.rank() > 2; }
  Index classes() const { return activation_ == Activation::softmax ? std::max<Index>(channels(), 2) : channels(); }
  Index entropies() const { return activation_ == Activation::softmax ? 1 : channels(); }
  /// The output's shape for `examples` examples, with `count` channels along the axis of classes.
  Shape shape(Index examples, Index count) const { return shape_.with_batch(examples).with(axis_, count); }

  /// For each row, the probabilities and after them their entropies.
  template <Variable V>
  V operator()(const V& output) const {
    V logits = reshape(output, around(shape_, axis_, axis_));
    if (given_) {
      const V p = clamp(logits, 0, 1);
      logits = compares_channels() ? log(p) : log(p) - log(1.0 - p);
    }
    // An infinite logit would make its term of the entropy 0 times infinity.
    logits = clamp(temperature_ == 1 ? logits : logits / temperature_, -1e30, 1e30);
    const V both = activation_ == Activation::sigmoid ? of_sigmoids(logits) : of_softmax(class_logits(logits));
    return reshape(both, {1, 1, both.shape().size()});
  }

  /// The logit that a number of the output stands for.
  double logit(double score) const {
    if (given_) score = std::clamp(score, 0.0, 1.0);
    return std::clamp(!given_ ? score : std::log(compares_channels() ? score : score / (1 - score)), -1e30, 1e30);
  }

  /// Adds one pass of one row to the `votes` (classes, positions), and to the `volumes` at the `owned` positions.
  template <class T>
  void vote(const T* scores, std::span<const char> owned, T* votes, T* volumes) const {
    constexpr Index stretch = 1024;
    const Index size = positions();
    const T even = given_ ? T(0.5) : 0;
    for (Index begin = 0; begin < size; begin += stretch) {
      const Index length = std::min(stretch, size - begin);
      std::array<T, stretch> best;
      std::array<int, stretch> winner;
      std::fill_n(winner.begin(), length, 0);
      std::copy_n(scores + begin, length, best.begin());
      for (int c = 1; compares_channels() && c < channels(); ++c) {
        const T* row = scores + c * size + begin;
        for (Index i = 0; i < length; ++i) {
          winner[i] = std::max(winner[i], row[i] > best[i] ? c : 0);
          best[i] = std::max(best[i], row[i]);
        }
      }
      for (int c = 0; c < classes(); ++c) {
        const T* own = scores + std::min<Index>(c, channels() - 1) * size + begin;
        T* tally = votes + c * size + begin;
        // Under a softmax, class 0 of a single channel wins where that channel's sigmoid does not.
        const bool compares = compares_channels(), against = classes() > channels() && c == 0;
        int count = 0;
        for (Index i = 0; i < length; ++i) {
          const int wins = compares ? winner[i] == c : (own[i] > even) != against;
          tally[i] += T(wins);
          count += owned.empty() ? wins : wins & owned[begin + i];
        }
        volumes[c] += T(count);
      }
    }
  }

 private:
  bool compares_channels() const { return activation_ == Activation::softmax && channels() > 1; }

  template <Variable V>
  static V of_sigmoids(const V& logits) {
    const V against = -abs(logits);  // The log-odds of the less likely outcome, which avoids cancellation.
    return concatenate(sigmoid(logits), softplus(against) - against * sigmoid(against));
  }

  template <Variable V>
  static V of_softmax(const V& logits) {
    const V shifted = logits - max(logits, 1), exponentials = exp(shifted), total = sum(exponentials, 1);
    const V p = exponentials / total;
    return concatenate(p, log(total) - sum(p * shifted, 1));
  }

  Shape shape_;
  Activation activation_;
  double temperature_;
  bool given_;  // The output holds probabilities, and not logits.
  Index axis_ = 1;
};

}  // namespace mcdrop
