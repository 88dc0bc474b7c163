#pragma once

#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/graph/autograd.hpp"
#include "mcdrop/graph/planner.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/nn/weights.hpp"
#include "mcdrop/train/adam.hpp"
#include "mcdrop/train/batches.hpp"

namespace mcdrop {

/// Trains a network one batch at a time. It holds the optimiser, the buffers and the position in the sequence of masks.
template <Trainable Net, class Loss>
class Trainer {
  using T = ScalarOf<Net>;
  using B = BackendOf<Net>;

 public:
  Trainer(Net& net, Loss loss, const AdamOptions& adam = {}, std::uint64_t seed = 0, const Team& team = alone)
      : net_(net), loss_(std::move(loss)), adam_(adam), seed_(seed), team_(team) {}

  /// One step down the gradient, with new masks for each example. Returns the loss before it.
  /// If that is not finite, it throws and leaves the network as it was.
  /// A team's batches count as one, in the order of the ranks.
  template <class Input = Tensor<T>, class Target = Tensor<T>>
  double step(const Batch<T, Input, Target>& batch, double learning_rate) {
    std::vector<double> sizes(team_.size());
    sizes[team_.rank()] = static_cast<double>(detail::count_examples(batch.input));
    team_.sum(std::span(sizes));
    const auto before = [&](int rank) { return std::accumulate(sizes.begin(), sizes.begin() + rank, 0.0); };

    const Plan<T, B> plan = plan_for(batch, {.batch_statistics = true}, sizes[team_.rank()] / before(team_.size()));
    Run<T, B> run(plan, workspace_);
    run.state().team = &team_;
    const double loss = team_.total(download<B>(run.forward({seed_, seen_ + std::lround(before(team_.rank()))}))[0]);
    if (!std::isfinite(loss)) {
      fail<Diverged>("training: the loss is ", loss, "; check the data for NaN, or lower the learning rate");
    }
    Gradients<T> gradients = backward(run);
    if (team_.size() > 1) add_up(gradients);
    adam_.step(net_, gradients, learning_rate);
    for (const auto& observation : run.state().observations) update_running_statistics(observation);
    seen_ += std::lround(before(team_.size()));
    return loss;
  }

  /// The loss with dropout off and frozen statistics.
  template <class Input = Tensor<T>, class Target = Tensor<T>>
  double score(const Batch<T, Input, Target>& batch) {
    const Plan<T, B> plan = plan_for(batch, {.dropout = 0.0});
    Run<T, B> run(plan, workspace_);
    run.hoist();
    return download<B>(run.pass({}))[0];
  }

  /// The number of examples that the whole team has learnt from. It is also the number of the next draw.
  Index examples_seen() const { return seen_; }

  /// The weights and the optimiser's state, for a checkpoint. Throws unless they are finite.
  Archive state() const {
    Archive archive = mcdrop::state(net_, "network.");
    archive.tensors.merge(mcdrop::state(adam_, "adam.").tensors);
    archive.metadata = {{"adam_steps", text(adam_.steps())}, {"examples_seen", text(seen_)}};
    for (const auto& [key, tensor] : archive.tensors) {
      if (!all_finite(tensor)) fail<Diverged>("training: ", key, " is not finite; lower the learning rate");
    }
    return archive;
  }

  void restore(const Archive& archive) {
    const auto count = [&](const char* name) {
      const Index value = parse_number<Index>(archive.entry(name)).value_or(-1);
      if (value < 0) fail<FileError>("expected a count for ", name, ", got '", archive.entry(name), "'");
      return value;
    };
    seen_ = count("examples_seen");
    adam_.prepare(net_, count("adam_steps"),
                  [&](const std::string& key) { return archive.tensors.contains("adam.first." + key); });
    load_state(adam_, archive, "adam.");
    load_state(net_, archive, "network.");
  }

 private:
  static Var<T, B> constants(Graph<T, B>& graph, const Tensor<T>& tensor) { return graph.constant(tensor); }

  static Vars<T, B> constants(Graph<T, B>& graph, const Inputs<T>& tensors) {
    return tensors.map([&](const Input<T>& tensor) { return graph.constant(tensor.values, tensor.element); });
  }

  /// `share` is this batch's share of the team's.
  Plan<T, B> plan_for(const auto& batch, const Pass& pass, double share = 1) const {
    Graph<T, B> graph;
    graph.set_examples(detail::count_examples(batch.input));
    const auto output = call_network(net_, constants(graph, static_cast<const Inputs<T>&>(batch.input)), pass);
    const Var<T, B> loss = loss_(output, constants(graph, batch.target));
    if (loss.shape().size() != 1) fail<ShapeError>("training: expected a scalar loss, got shape ", loss.shape());
    return training_plan(share == 1 ? loss : loss * share);
  }

  /// Sums the gradients over the team, in one message.
  void add_up(Gradients<T>& gradients) {
    std::vector<std::pair<Value<T>*, Index>> offsets;
    Index size = 0;
    for_each_tensor_of<TensorOn<T, B>>(net_, [&](const std::string&, const TensorOn<T, B>& tensor) {
      const auto found = gradients.find(tensor.data());
      if (found != gradients.end()) offsets.emplace_back(&found->second, std::exchange(size, size + tensor.size()));
    });
    message_.resize(size);
    for (const auto& [gradient, at] : offsets)
      B::Memory::download(gradient->data(), &message_[at], gradient->shape.size());
    team_.sum(std::span(message_));
    const std::shared_ptr<T> sums = workspace_.take(size);
    B::Memory::upload(message_.data(), sums.get(), size);
    for (const auto& [gradient, at] : offsets) *gradient = Value<T>::plain(gradient->shape, {sums, sums.get() + at});
  }

  /// As in PyTorch, the running variance has the divisor n - 1. One element alone says nothing about it.
  void update_running_statistics(const Observation<T>& seen) {
    if (seen.count < 2) return;
    const auto blend = [&](TensorOn<T, B>& running, const T* batch, T factor) {
      B::apply(running.size(), elementwise::Blend<T>{1 - seen.momentum, seen.momentum * factor}, running.data(), batch);
    };
    for_each_tensor_of<TensorOn<T, B>>(net_, [&](const std::string&, TensorOn<T, B>& tensor) {
      if (tensor.data() == seen.running_mean) blend(tensor, seen.statistics.mean.get(), 1);
      if (tensor.data() == seen.running_variance) {
        blend(tensor, seen.statistics.variance.get(), T(seen.count) / T(seen.count - 1));
      }
    });
  }

  Net& net_;
  Loss loss_;
  Adam<T, B> adam_;
  std::uint64_t seed_;
  const Team& team_;
  Index seen_ = 0;
  std::vector<T> message_;
  Workspace<T, typename B::Memory> workspace_;
};

}  // namespace mcdrop
