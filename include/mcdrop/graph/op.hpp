#pragma once

// What an op is, and what it is given when it runs.

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/core/team.hpp"
#include "mcdrop/graph/workspace.hpp"

namespace mcdrop {

/// The ways in which a value may differ from a plain one. They combine with `|`.
struct View {
  enum : unsigned {
    joined = 1,      ///< It may have several sources.
    selected = 2,    ///< It may be a range among the channels of its sources.
    sparse = 4,      ///< It may lack channels that are zero.
    normalised = 8,  ///< This and the following are steps that may be pending.
    activated = 16,
    scaled = 32,
    masked = 64,
    any = 127,
  };
};

/// What the planner may assume of an op. The defaults describe an opaque one, which reads and writes plain values.
struct Traits {
  Index view_inputs = 0;      ///< So many leading inputs may be views. The planner makes the others plain.
  bool returns_view = false;  ///< It does no work: it returns its inputs with a step pending for the next reader.
  bool channelwise = false;   ///< Channel c depends only on channel c of the first input, and is live if that is.
  std::optional<Scope> statistics{};     ///< It wants these statistics of its first input.
  std::optional<DropoutSite> dropout{};  ///< It is a dropout.
  unsigned refuses = 0;              ///< The kinds of `View` that it cannot read. The back ends' operations read all.
  unsigned adds = View::any;         ///< What it may add to a view that it returns.
  bool gradient_reads_views = true;  ///< If not, its inputs are plain wherever a gradient may be taken.
  bool moves_examples = false;       ///< The examples no longer follow one another along its first axis.
};

/// What the planner has decided for one op. From `rounded` on, they hold only in a run that rounds to 8 bits.
struct Decisions {
  std::optional<DropoutSite> wanted_by{};  ///< Only the channels that this site keeps are ever read.
  std::optional<Scope> statistics{};       ///< The next op wants these statistics of the result.
  bool skips = false;                      ///< This dropout takes its channels off the live list.
  bool fills = false;                      ///< This norm's input may lack channels, which become blank ones.
  std::shared_ptr<Memo> rounded{};         ///< This convolution runs in 8 bits, and keeps its rounded weights here.
  bool bounded = false;                    ///< Such a convolution reads the result, and needs its range.
  bool defers = false;                     ///< This dropout leaves its mask pending.
  /// This convolution applies the dropout that follows it. That dropout has the same entry, and does nothing.
  std::optional<DropoutSite> absorbed{};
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
  bool rounds = false;        ///< Whether the convolutions that the plan allows to run in 8 bits do so.
  std::vector<T> steps{};     ///< For each of those that has run, the step between the levels of its rounded input.
};

/// The argument of an op's `forward`.
template <class T, class B>
struct Forward {
  RunState<T, B>& run;
  std::span<const Index> input_nodes;
  const Shape& shape;  ///< The shape of the result.
  const Decisions& decisions;

  Index inputs() const { return std::ssize(input_nodes); }
  const Value<T>& input(Index i) const { return run.values[input_nodes[i]]; }
  /// The array of a plain input, or null if the op was recorded without it.
  const T* data(Index i) const { return i < inputs() ? input(i).data() : nullptr; }
  /// The same array with its owner, for a view that outlasts this step.
  std::shared_ptr<T> array(Index i) const { return i < inputs() ? input(i).array() : nullptr; }

  Output<T> allocate() const { return run.workspace->output(shape); }
  Output<T> allocate(Channels channels) const { return run.workspace->output(shape, std::move(channels)); }

  /// Adds room for the ranges of the planes, if a reader needs them. The back ends' own operations fill them in.
  Output<T> bounded(Output<T> y) const {
    if (decisions.bounded && run.rounds) y.ranges = run.workspace->take(2 * shape.batch() * shape.channels());
    return y;
  }

  /// Also adds room for the statistics that a reader wants.
  Output<T> summarised(Output<T> y) const {
    if (decisions.statistics) y.statistics = run.workspace->statistics(shape, *decisions.statistics);
    return bounded(std::move(y));
  }

  /// Only the channels of the result that anything will read, with room for their summaries.
  Output<T> allocate_wanted() const {
    Channels channels = all_channels(shape);
    if (decisions.wanted_by) {
      const Mask mask = run.draws.mask(*decisions.wanted_by, 0);
      std::erase_if(channels, [&](Index channel) { return !mask.keeps(channel); });
    }
    Output<T> y = summarised(allocate(std::move(channels)));
    if (decisions.absorbed && run.rounds) y.dropout = {*decisions.absorbed, run.draws, 0};
    return y;
  }

  /// x itself if it is plain, and otherwise a plain copy.
  Value<T> plain(const Value<T>& x) const {
    if (x.is_plain()) return x;
    const auto copy = run.workspace->output(x.shape);
    B::sum(std::span(&x, 1), copy);
    return copy.value();
  }
};

/// The argument of an op's `backward`.
template <class T, class B>
struct Backward : Forward<T, B> {
  const Value<T>& output;
  const Value<T>& gradient;  ///< The gradient of the loss with respect to the output. It is plain.
  /// Whether input i leads back to a parameter.
  std::function<bool(Index)> needs;
  /// Adds to the gradient of input i, if that is needed. The term may be a view.
  std::function<void(Index, const Value<T>&)> pass_back;

  Output<T> allocate_gradient(Index i) const { return this->run.workspace->output(this->input(i).shape); }
};

/// An op has `Shape shape(const Shape&...)`, which also checks its inputs, these two, and optionally `traits()` and a
/// `name`.
template <class Op, class T, class B>
concept Operation = requires(const Op& op, const Forward<T, B>& forward, const Backward<T, B>& backward) {
  { op.forward(forward) } -> std::same_as<Value<T>>;
  op.backward(backward);
};

/// Any op, behind one type.
template <class T, class B>
struct AnyOp {
  virtual ~AnyOp() = default;
  virtual std::string_view name() const = 0;
  virtual Value<T> forward(const Forward<T, B>& step) const = 0;
  virtual void backward(const Backward<T, B>& step) const = 0;
};

template <class Op, class T, class B>
struct OpHolder final : AnyOp<T, B> {
  Op op;

  explicit OpHolder(Op held) : op(std::move(held)) {}
  std::string_view name() const override {
    if constexpr (requires { Op::name; }) return Op::name;
    return "op";
  }
  Value<T> forward(const Forward<T, B>& step) const override { return op.forward(step); }
  void backward(const Backward<T, B>& step) const override { op.backward(step); }
};

}  // namespace mcdrop
