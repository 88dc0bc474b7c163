#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "mcdrop/mc/pass_runner.hpp"
#include "mcdrop/mc/windows.hpp"

namespace mcdrop {

/// Gives the output of every pass for every example, a group of examples at a time, whole or in sliding windows.
template <class T, class B>
class Sampler {
 public:
  using Receive = typename PassRunner<T, B>::Receive;

  /// Examples first, ..., first + count - 1.
  struct Group {
    Index first, count;
  };

  /// The closed form of the last dropout is only for whole examples, since windows that overlap share their masks.
  Sampler(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
          bool closed_form = false)
      : inputs_(inputs),
        options_(options),
        limit_(options.threads),
        windows_(windows_for(inputs, options)),
        runner_(net, example_types(), windows_ ? 1 : inputs.examples(), options, closed_form && !windows_),
        shape_(runner_.single().output_shape()),
        passes_(options.passes) {
    if (!windows_) return;
    if (shape_.rank() != inputs.at(0).shape().rank() || shape_.extent() != windows_->size()) {
      fail<ShapeError>("window: expected a network whose output has the spatial size of its input, got shape ", shape_);
    }
    shape_ = shape_.with_extent(inputs.at(0).shape().extent());
  }

  /// The number of threads that may call `receive`.
  int workers() const { return windows_ ? 1 : runner_.workers(); }
  PassRunner<T, B>& runner() { return runner_; }
  /// The shape of one example's output.
  const Shape& output_shape() const { return shape_; }
  /// What the passes have run in so far.
  Precision precision() const { return precision_; }

  /// For a caller that wants only moments. It throws if there is no dropout, unless the options turned it off. If no
  /// sampled mask reaches the output, all passes are the same, and so only one is run.
  void expect_dropout(std::string_view caller, bool wants_each_pass) {
    if (runner_.single().varies()) return;
    if (!runner_.single().closed_form && options_.dropout != 0.0) {
      fail<ArgumentError>(
          caller, ": no dropout is active in this network, so every pass is the same and the variance ",
          "would be zero. Add a dropout layer or set a rate; evaluate() gives the output without dropout");
    }
    if (!wants_each_pass) passes_ = 1;
  }

  /// visit(group) for each group in turn. It is to call `run`.
  template <class Visit>
  void for_each_group(Visit visit) {
    const Index examples = inputs_.examples();
    for (Index first = 0; first < examples; first += runner_.group_size()) {
      const Group group{first, std::min(runner_.group_size(), examples - first)};
      visit(group);
      if (options_.progress) options_.progress(first + group.count, examples);
    }
  }

  /// receive(worker, pass, outputs) for every pass of the group.
  void run(const Group& group, const Receive& receive) {
    const auto examples = inputs_.rows(group.first, group.count);
    if (windows_) return run_in_windows(examples, receive);
    std::optional<RoundingVerdict<T>> verdict;
    run_counted(examples, group.count, {0, passes_}, verdict, receive);
  }

  /// observe(example, pass, its output on the host) for each example of what `run` received.
  void show(const Group& group, Index pass, const T* outputs, const auto& observe) const {
    const Index size = shape_.size();
    on_host<B>(outputs, group.count * size, [&](std::span<const T> all) {
      for (Index n = 0; n < group.count; ++n) observe(group.first + n, pass, all.subspan(n * size, size));
    });
  }

 private:
  static std::optional<SlidingWindows<T>> windows_for(const Inputs<T>& inputs, const PredictOptions& options) {
    inputs.check();
    if (options.window.empty()) return std::nullopt;
    return SlidingWindows<T>(inputs.at(0).shape(), options.window, options.overlap);
  }

  /// Windows are cut from every input that has the spatial size of the first.
  bool is_image(const Shape& shape) const {
    const Shape& first = inputs_.at(0).shape();
    return windows_ && shape == first.with_channels(shape.channels());
  }

  Named<TensorType> example_types() const {
    Named<TensorType> types = inputs_.example_types();
    for (Index k = 0; k < types.size(); ++k) {
      if (is_image(inputs_.at(k).shape())) types.at(k).shape = types.at(k).shape.with_extent(windows_->size());
    }
    return types;
  }

  void run_counted(const std::vector<std::span<const T>>& examples, Index count, PassRange passes,
                   std::optional<RoundingVerdict<T>>& verdict, const Receive& receive) {
    const double total = 1.0 * inputs_.examples() * passes_ * (windows_ ? windows_->count() : 1);
    runner_.run(examples, count, passes, verdict, [&](int worker, Index pass, const T* outputs) {
      receive(worker, pass, outputs);
      if (options_.on_pass) options_.on_pass(static_cast<double>(done_ += count) / total);
    });
    if (verdict->precision != Precision::fp32) precision_ = verdict->precision;
  }

  /// Each pass is blended by itself, so its whole output is held until its last window. A few passes go through the
  /// windows together, which bounds that memory and still lets them share what is hoisted.
  void run_in_windows(const std::vector<std::span<const T>>& example, const Receive& receive) {
    constexpr Index least_passes = 8, ample_elements = Index{1} << 25;
    const Index size = shape_.size(), workers = runner_.workers();
    const Index most = round_up(std::max(least_passes, ample_elements / size), workers);
    const Index together = std::min(round_up(divide_up(passes_, divide_up(passes_, most)), workers), passes_);
    std::vector<std::optional<RoundingVerdict<T>>> verdicts(windows_->count());
    Tensor<T> blended(Shape{together, size});
    for (Index first = 0; first < passes_; first += together) {
      const PassRange passes{first, std::min(first + together, passes_)};
      if (first > 0) std::ranges::fill(blended.values(), 0);
      for (Index i = 0; i < windows_->count(); ++i) {
        std::vector<std::vector<T>> cuts(example.size());
        std::vector<std::span<const T>> window = example;
        for (Index k = 0; k < inputs_.size(); ++k) {
          if (is_image(inputs_.at(k).shape())) window[k] = cuts[k] = windows_->cut(i, example[k]);
        }
        run_counted(window, 1, passes, verdicts[i], [&](int, Index pass, const T* outputs) {
          on_host<B>(outputs, runner_.single().output_shape().size(),
                     [&](std::span<const T> output) { windows_->blend(i, output, blended.example(pass - first)); });
        });
      }
      for (Index pass = passes.first; pass < passes.end; ++pass) {
        on_device<B>(std::span<const T>(blended.example(pass - first)),
                     [&](const T* output) { receive(0, pass, output); });
      }
    }
  }

  const Inputs<T>& inputs_;
  const PredictOptions& options_;
  typename B::ThreadLimit limit_;
  std::optional<SlidingWindows<T>> windows_;
  PassRunner<T, B> runner_;
  Shape shape_;
  Index passes_;
  std::atomic<Index> done_ = 0;
  Precision precision_ = Precision::fp32;
};

}  // namespace mcdrop
