#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/graph/autograd.hpp"
#include "mcdrop/train/adam.hpp"
#include "mcdrop/train/batches.hpp"

namespace mcdrop {

/// What it takes to learn from one batch after another: the optimiser, the buffers and the position in the masks.
template <Network Net, class Loss>
class Trainer {
  using T = ScalarOf<Net>;
  using B = BackendOf<Net>;

 public:
  Trainer(Net& net, Loss loss, const AdamOptions& adam = {}, std::uint64_t seed = 0)
      : net_(net), loss_(std::move(loss)), adam_(adam), draws_{.seed = seed} {}

  /// One step down the gradient, with new masks for each example. Returns the loss before it.
  /// If that is not finite, it throws and leaves the network as it was.
  double step(const Batch<T>& batch, double learning_rate) {
    const Plan<T, B> plan = plan_for(batch, {.batch_statistics = true});
    Run<T, B> run(plan, workspace_);
    const double loss = download<B>(run.forward(draws_))[0];
    if (!std::isfinite(loss)) {
      fail<Error>("training: the loss is ", loss, "; check the data for NaN, or lower the learning rate");
    }
    adam_.step(net_, backward(run), learning_rate);
    for (const auto& observation : run.state().observations) update_running_statistics(observation);
    draws_.first += batch.input.shape().batch();
    return loss;
  }

  /// The loss with dropout off and frozen statistics.
  double score(const Batch<T>& batch) {
    const Plan<T, B> plan = plan_for(batch, {.dropout = 0.0});
    Run<T, B> run(plan, workspace_);
    run.hoist();
    return download<B>(run.pass(draws_))[0];
  }

 private:
  Plan<T, B> plan_for(const Batch<T>& batch, const Pass& pass) const {
    Graph<T, B> graph;
    const auto output = trace(net_, graph.constant(batch.input), pass);
    const Var<T, B> loss = loss_(output, graph.constant(batch.target));
    if (loss.shape().size() != 1) fail<ShapeError>("training: expected a scalar loss, got shape ", loss.shape());
    return {loss, {.fuse = B::optimised}};
  }

  /// As in PyTorch, the running variance has the divisor n - 1. One element alone says nothing about it.
  void update_running_statistics(const Observation<T>& seen) {
    if (seen.count < 2) return;
    const auto blend = [&](TensorOn<T, B>& running, const T* batch, T factor) {
      B::apply(running.size(), elementwise::Blend<T>{1 - seen.momentum, seen.momentum * factor}, running.data(), batch);
    };
    for_each_tensor(net_, [&](const std::string&, TensorOn<T, B>& tensor) {
      if (tensor.data() == seen.running_mean) blend(tensor, seen.statistics.mean.get(), 1);
      if (tensor.data() == seen.running_variance) {
        blend(tensor, seen.statistics.variance.get(), T(seen.count) / T(seen.count - 1));
      }
    });
  }

  Net& net_;
  Loss loss_;
  Adam<T, B> adam_;
  Draws draws_;
  Workspace<T, typename B::Memory> workspace_;
};

}  // namespace mcdrop
