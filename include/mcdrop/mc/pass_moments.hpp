#pragma once

// The mean and the variance of a group's passes, and the Monte Carlo error of that mean.
//
// Orthogonal passes are not independent, so SD / sqrt(passes) overstates that error about twofold. But their blocks are
// independent, so the spread of the blocks' means estimates it without bias.

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/stats/moments.hpp"

namespace mcdrop {

/// How a prediction's passes are arranged.
struct PassDesign {
  Index passes;
  Index block = 1;       ///< How many consecutive passes are chosen together. 1 means independent.
  double imbalance = 1;  ///< See `OrthogonalMasks::imbalance`. Used only when there are no blocks.
  bool measures_error = true;

  bool has_blocks() const { return measures_error && block > 1; }

  /// The factor from the sum of (block length) * (block mean - overall mean)^2 to the squared standard error of the
  /// mean of `so_far` passes.
  double error_factor(Index so_far) const {
    const auto all = static_cast<double>(so_far), rest = static_cast<double>(so_far > block ? so_far % block : 0),
               whole = all - rest;
    return (whole - rest) / (all * whole * static_cast<double>(std::max<Index>(so_far / block - 1, 1)));
  }

  /// The weight of a last, shorter block in that sum. Such a block is less well balanced, so its error is larger than
  /// its length suggests.
  double weight_of_rest() const {
    return std::pow(static_cast<double>(passes % block) / static_cast<double>(passes), 2) / error_factor(passes);
  }
};

/// The moments over the passes for a range of elements, on the host.
class PassSummary {
 public:
  /// `squares` sums the squared deviations of the passes from the mean, and `between` those of the blocks' means.
  PassSummary(const PassDesign& design, Index passes, std::span<const double> means, std::span<const double> squares,
              std::span<const double> between)
      : design_(design),
        passes_(passes),
        means_(means),
        squares_(squares),
        between_(between),
        error_factor_(design.error_factor(passes)) {}

  Index passes() const { return passes_; }
  double mean(Index i) const { return means_[i]; }

  /// The mean squared deviation underestimates the variance by the squared error of the mean. Adding that back makes it
  /// unbiased at any rates.
  double variance(Index i) const {
    const auto count = static_cast<double>(passes_);
    if (passes_ < 2) return squares_[i];
    return design_.has_blocks() ? squares_[i] / count + squared_error(i) : squares_[i] / (count - design_.imbalance);
  }

  /// The elements from `first` on.
  PassSummary part(Index first, Index count) const {
    return {design_, passes_, means_.subspan(first, count), squares_.subspan(first, count),
            between_.subspan(first, count)};
  }

  /// Calls take(i, the standard error of mean i) for each i for which counts(i) holds. A few blocks give a noisy
  /// estimate, so each is shrunk towards its element's variance times the mean ratio of error to variance (Smyth 2004).
  template <class Counts, class Take>
  void standard_errors(Counts counts, Take take) const {
    constexpr double pooled_freedom = 2;
    const Index size = std::ssize(means_);
    double ratios = 0, weights = 0;
    for (Index i = 0; design_.has_blocks() && i < size; ++i) {
      if (!counts(i) || !(squares_[i] > 0 && std::isfinite(squares_[i]))) continue;
      const double weight = std::sqrt(squares_[i]);  // Keeps near-constant elements from dominating.
      ratios += squared_error(i) / weight, weights += weight;
    }
    const double pooled = weights > 0 ? pooled_freedom / (pooled_freedom + freedom()) : 0,
                 ratio = weights > 0 ? ratios / weights : 0;
    for (Index i = 0; i < size; ++i) {
      if (counts(i)) take(i, std::sqrt((1 - pooled) * squared_error(i) + pooled * ratio * squares_[i]));
    }
  }

  /// An unbiased estimate of the variance of mean i.
  double squared_error(Index i) const { return between_[i] * error_factor_; }

 private:
  double freedom() const { return static_cast<double>(divide_up(passes_, design_.block) - 1); }

  PassDesign design_;
  Index passes_;
  std::span<const double> means_, squares_, between_;
  double error_factor_;
};

/// Accumulates the moments of the passes, separately for each worker. Memory does not grow with the number of passes.
template <class B>
class PassMoments {
 public:
  PassMoments(const PassDesign& design, int workers, Index size) : design_(design), size_(size), parts_(workers) {}

  template <class T>
  void add(int worker, Index pass, const T* sample) {
    if (!parts_[worker]) parts_[worker].emplace(size_);
    parts_[worker]->add(sample);
    if (!design_.has_blocks()) return;
    const std::scoped_lock lock(mutex_);
    Block& block = open_[pass / design_.block];
    if (block.passes++ == 0) block.sum = TensorOn<double, B>(Shape{size_});
    B::apply(size_, elementwise::Accumulate{}, block.sum.data(), sample);
    close_blocks();
  }

  /// use(summary) for the passes so far, which must be whole blocks. No `add` may run meanwhile.
  template <class Use>
  void read(Use use) {
    Moments<B>& all = *parts_.front();
    for (auto& part : std::span(parts_).subspan(1)) {
      if (part) all.merge(*std::exchange(part, std::nullopt));
    }
    on_host<B>(all.means(), size_, [&](std::span<const double> means) {
      on_host<B>(all.squares(), size_, [&](std::span<const double> squares) {
        if (!blocks_) return use(PassSummary(design_, all.count(), means, squares, squares));
        on_host<B>(blocks_->squares(), size_, [&](std::span<const double> between) {
          use(PassSummary(design_, all.count(), means, squares, between));
        });
      });
    });
  }

 private:
  struct Block {
    TensorOn<double, B> sum;
    Index passes = 0;
  };

  /// Blocks are taken in their order, so that the result does not depend on which worker was faster.
  void close_blocks() {
    for (auto block = open_.begin(); block != open_.end(); block = open_.erase(block)) {
      const Index first = block->first * design_.block;
      if (first != (blocks_ ? blocks_->count() : 0)) return;
      if (block->second.passes < std::min(design_.block, design_.passes - first)) return;
      if (!blocks_) blocks_.emplace(size_);
      const Index count = block->second.passes;
      blocks_->add_mean_of(block->second.sum.data(), count,
                           count < design_.block ? std::optional(design_.weight_of_rest()) : std::nullopt);
    }
  }

  PassDesign design_;
  Index size_;
  std::vector<std::optional<Moments<B>>> parts_;
  std::mutex mutex_;
  std::map<Index, Block> open_;
  std::optional<Moments<B>> blocks_;
};

}  // namespace mcdrop
