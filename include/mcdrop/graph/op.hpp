#pragma once

// What an op is, and what it is given when it runs.

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/core/team.hpp"
#include "mcdrop/graph/workspace.hpp"

namespace mcdrop {

/// What the planner may assume of an op. The defaults describe an opaque one, which reads and writes plain values.
struct Traits {
  Index view_inputs = 0;      ///< So many leading inputs may be views. The planner makes the others plain.
  bool returns_view = false;  ///< It does no work: it returns its inputs with a step pending for the next reader.
  bool channelwise = false;   ///< Channel c depends only on channel c of the first input, and is live if that is.
  std::optional<Scope> statistics{};     ///< It wants these statistics of its first input.
  std::optional<DropoutSite> dropout{};  ///< It is a dropout.
};

/// What the planner has decided for one op.
struct Decisions {
  std::optional<DropoutSite> wanted_by{};  ///< Only the channels that this site keeps are ever read.
  std::optional<Scope> statistics{};       ///< The next op wants these statistics of the result.
  bool skips = false;                      ///< This dropout takes its channels off the live list.
};

/// The statistics that a batch norm saw in training, and the running ones that they belong to.
template <class T>
struct Observation {
  Statistics<T> statistics;
  Index count;  ///< The elements behind each statistic.
  T momentum;
  const T* running_mean;
  const T* running_variance;
};

/// The state that the ops of one run share.
template <class T, class B>
struct RunState {
  Workspace<T, typename B::Memory>* workspace;
  Draws draws{};
  std::vector<Value<T>> values{};
  std::vector<Observation<T>> observations{};
  const Team* team = &alone;  ///< Those who hold the rest of the batch.
};

/// The argument of an op's `forward`.
template <class T, class B>
struct Forward {
  RunState<T, B>& run;
  std::span<const Index> input_nodes;
  const Shape& shape;  ///< Of the result.
  const Decisions& decisions;

  Index inputs() const { return std::ssize(input_nodes); }
  const Value<T>& input(Index i) const { return run.values[input_nodes[i]]; }
  /// The array of a plain input, or null if the op was recorded without it.
  const T* data(Index i) const { return i < inputs() ? input(i).data() : nullptr; }

  Output<T> allocate() const { return run.workspace->output(shape); }
  Output<T> allocate(Channels channels) const { return run.workspace->output(shape, std::move(channels)); }

  /// Only the channels of the result that anything will read, with room for the statistics that its reader wants.
  Output<T> allocate_wanted() const {
    Channels channels = all_channels(shape);
    if (decisions.wanted_by) {
      const Mask mask = run.draws.mask(*decisions.wanted_by, 0);
      std::erase_if(channels, [&](Index channel) { return !mask.keeps(channel); });
    }
    Output<T> y = allocate(std::move(channels));
    if (decisions.statistics) y.statistics = run.workspace->statistics(shape, *decisions.statistics);
    return y;
  }
};

/// The argument of an op's `backward`.
template <class T, class B>
struct Backward : Forward<T, B> {
  const Value<T>& output;
  const Value<T>& gradient;  ///< Of the loss with respect to the output. Plain.
  /// Whether input i leads back to a parameter.
  std::function<bool(Index)> needs;
  /// Adds to the gradient of input i, if that is needed. The term may be a view.
  std::function<void(Index, const Value<T>&)> pass_back;

  Output<T> allocate_gradient(Index i) const { return this->run.workspace->output(this->input(i).shape); }
};

/// An op has `Shape shape(const Shape&...)`, which also checks its inputs, these two, and optionally `traits()`.
template <class Op, class T, class B>
concept Operation = requires(const Op& op, const Forward<T, B>& forward, const Backward<T, B>& backward) {
  { op.forward(forward) } -> std::same_as<Value<T>>;
  op.backward(backward);
};

/// Any op, behind one type.
template <class T, class B>
struct AnyOp {
  virtual ~AnyOp() = default;
  virtual Value<T> forward(const Forward<T, B>& step) const = 0;
  virtual void backward(const Backward<T, B>& step) const = 0;
};

template <class Op, class T, class B>
struct OpHolder final : AnyOp<T, B> {
  Op op;

  explicit OpHolder(Op held) : op(std::move(held)) {}
  Value<T> forward(const Forward<T, B>& step) const override { return op.forward(step); }
  void backward(const Backward<T, B>& step) const override { op.backward(step); }
};

}  // namespace mcdrop
