#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "mcdrop/graph/run.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// Each pass is an exact Bernoulli draw under either. Orthogonal passes are chosen together, and so need fewer for the
/// same precision; independent ones are the published scheme.
enum class Masks { orthogonal, independent };

struct PredictOptions {
  Index passes = 50;
  std::optional<double> dropout{};  ///< In place of every dropout layer's own rate.
  Masks masks = Masks::orthogonal;
  std::uint64_t seed = 0;
  int threads = 0;  ///< 0 for the back end's default.
  /// Called on the caller's thread as examples are finished. It may throw to stop the prediction.
  std::function<void(Index done, Index total)> progress{};
  std::stop_token stop{};  ///< On request, from any thread, the prediction ends its pass and throws `Cancelled`.
  /// A rate for each dropout layer, in the order of their calls, in place of `dropout` and their own.
  std::vector<double> rates{};
  /// Only the last so many dropout layers are on. What comes before them runs once for all passes.
  std::optional<Index> last_layers{};
};

/// Runs the passes of a network over examples. Pass t is the same sampled network for every example.
///
/// A run takes a group of examples, so that they share a pass's weights. What no mask reaches is computed once for
/// the group, and then each worker takes whole passes. Where examples are few and small, and no channels can be
/// skipped, a run takes copies of the group for several passes at once.
template <Network Net>
class Sampler {
  using T = ScalarOf<Net>;
  using B = BackendOf<Net>;

 public:
  /// Examples first, ..., first + count - 1.
  struct Group {
    Index first, count;
  };

  Sampler(const Net& net, const Tensor<T>& inputs, const PredictOptions& options)
      : net_(net), inputs_(inputs), options_(options), limit_(options.threads) {
    if (inputs.empty() || inputs.shape().rank() < 2) {
      fail<ShapeError>("expected inputs of shape (examples, channels, spatial axes...), got ", inputs.shape());
    }
    choose_rates();
    prepare(1);
    example_shape_ = plan_->node(plan_->size() - 1).shape;
    choose_batch();
    workspaces_.resize(workers_);
    if (options.masks == Masks::orthogonal) orthogonal_.emplace(options.passes, sites());
  }

  int workers() const { return workers_; }
  /// Whether any mask reaches the output.
  bool varies() const { return plan_->step(plan_->size() - 1).varies; }
  /// Of one example's output.
  const Shape& output_shape() const { return example_shape_; }

  /// For a sum of squared deviations from the mean of the passes.
  double variance_divisor() const { return orthogonal_ ? orthogonal_->variance_divisor() : options_.passes - 1.0; }

  /// visit(group) for each group in turn. It is to call `run`.
  template <class Visit>
  void for_each_group(Visit visit) {
    const Index examples = inputs_.shape().batch();
    for (Index first = 0; first < examples; first += group_size_) {
      const Group group{first, std::min(group_size_, examples - first)};
      visit(group);
      if (options_.progress) options_.progress(first + group.count, examples);
    }
  }

  /// receive(worker, pass, outputs) for every pass, from the workers' threads. The group's outputs lie on the device.
  void run(const Group& group, const std::function<void(int, Index, const T*)>& receive) {
    if (input_.shape().batch() != copies_ * group.count) prepare(copies_ * group.count);
    const Index size = group.count * inputs_.shape().example_size();
    for (Index copy = 0; copy < copies_; ++copy) {
      B::Memory::upload(inputs_.example(group.first).data(), input_.data() + copy * size, size);
    }
    Run<T, B> hoisted(*plan_, shared_);
    hoisted.hoist();
    B::run_workers(workers_, [&](int worker) {
      Run<T, B> run(hoisted, workspaces_[worker]);
      for (Index first = worker * copies_; first < options_.passes; first += workers_ * copies_) {
        if (options_.stop.stop_requested()) fail<Cancelled>("the prediction was cancelled");
        const T* outputs = run.pass({options_.seed, first, group.count, orthogonal_ ? &*orthogonal_ : nullptr}).data();
        for (Index pass = first; pass < std::min(first + copies_, options_.passes); ++pass) {
          receive(worker, pass, outputs + (pass - first) * group.count * example_shape_.size());
        }
      }
    });
  }

  /// observe(example, pass, output on the host) for each example of what `run` received.
  void show(const Group& group, Index pass, const T* outputs, const auto& observe) const {
    const auto host = download<B>(Value<T>::plain(example_shape_.with_batch(group.count), borrowed(outputs)));
    for (Index n = 0; n < group.count; ++n) observe(group.first + n, pass, host.example(n));
  }

 private:
  void choose_rates() {
    pass_ = {.dropout = options_.dropout, .rates = options_.rates};
    if (options_.rates.empty() && !options_.last_layers) return;
    Graph<T, B> graph;
    const TensorOn<T, B> example(inputs_.shape().with_batch(1));
    trace(net_, graph.borrow(example), pass_);
    const Index layers = graph.dropout_sites(), given = std::ssize(options_.rates),
                last = options_.last_layers.value_or(layers);
    if (given > 0 && given != layers)
      fail<ArgumentError>("expected a rate for each of ", layers, " dropout layers, got ", given);
    if (last < 1 || last > layers)
      fail<ArgumentError>("expected the last 1 to ", layers, " dropout layers, got ", last);
    pass_.rates.resize(std::max(given, layers - last));
    std::fill_n(pass_.rates.begin(), layers - last, 0.0);
  }

  void prepare(Index batch) {
    input_ = TensorOn<T, B>(inputs_.shape().with_batch(batch));
    Graph<T, B> graph;
    const auto output = trace(net_, graph.borrow(input_), pass_);
    if (output.shape().batch() != batch || output.shape().rank() == 0) {
      fail<ShapeError>("expected an output for each of ", batch, " examples, got shape ", output.shape());
    }
    plan_.emplace(output, PlanOptions{.fuse = B::optimised, .skip = B::optimised && copies_ == 1});
  }

  std::vector<OrthogonalMasks::Site> sites() const {
    std::vector<OrthogonalMasks::Site> found;
    for (Index i = 0; i < plan_->size(); ++i) {
      const Shape& shape = plan_->node(i).shape;
      if (const auto& site = plan_->node(i).traits.dropout) {
        found.push_back({*site, site->whole_channels ? shape.channels() : shape.example_size()});
      }
    }
    return found;
  }

  /// From the plan for one example.
  void choose_batch() {
    Index largest = 1, hoisted = 1, varying = 0;
    bool skips = false;
    for (Index i = 0; i < plan_->size(); ++i) {
      if (!plan_->node(i).op) continue;
      const Index size = plan_->node(i).shape.size();
      largest = std::max(largest, size);
      (plan_->step(i).varies ? varying : hoisted) += size;
      skips |= plan_->step(i).decisions.skips && plan_->node(i).shape.plane_size() > 1;
    }
    const Index rows = std::max<Index>(B::batch_elements(skips) / largest, 1);
    const Index examples = inputs_.shape().batch(), passes = options_.passes;
    group_size_ = divide_up(examples, divide_up(examples, rows));
    workers_ = static_cast<int>(std::min<Index>(B::threads(), passes));
    if (skips) return;
    // Each copy repeats the hoisted work, which is to stay a small share of the whole.
    const Index most = std::max<Index>(std::min(rows / group_size_, passes * varying / (4 * hoisted)), 1);
    copies_ = divide_up(passes, workers_ * divide_up(passes, workers_ * most));
  }

  const Net& net_;
  const Tensor<T>& inputs_;
  PredictOptions options_;
  Pass pass_;
  typename B::ThreadLimit limit_;

  Shape example_shape_;
  Index group_size_ = 1, copies_ = 1;
  int workers_ = 1;
  std::optional<OrthogonalMasks> orthogonal_;

  TensorOn<T, B> input_;
  std::optional<Plan<T, B>> plan_;
  Workspace<T, typename B::Memory> shared_;
  std::vector<Workspace<T, typename B::Memory>> workspaces_;
};

}  // namespace mcdrop
