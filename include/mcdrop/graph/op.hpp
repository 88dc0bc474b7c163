#pragma once

// What an op is, and what it is given when it runs.

#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/core/team.hpp"
#include "mcdrop/graph/workspace.hpp"

namespace mcdrop {

/// The ways in which a value may differ from a plain one. They combine with `|`.
struct View {
  enum : unsigned {
    joined = 1,      ///< The value may have several sources.
    selected = 2,    ///< The value may be a range of its sources' channels.
    sparse = 4,      ///< The value may leave out channels that are zero.
    normalised = 8,  ///< This flag and the next three stand for steps that may be pending.
    activated = 16,
    scaled = 32,
    masked = 64,
    any = 127,
  };
};

/// What the planner may assume of an op. The defaults describe an opaque one, which reads and writes plain values.
struct Traits {
  Index view_inputs = 0;      ///< How many leading inputs may be views. The planner makes the others plain.
  bool returns_view = false;  ///< The op only returns its inputs, with a step pending for the next reader.
  bool channelwise = false;   ///< Channel c depends only on channel c of the first input, and is live if that is.
  std::optional<Scope> statistics{};     ///< The op needs these statistics of its first input.
  std::optional<DropoutSite> dropout{};  ///< The op draws the masks of this site.
  unsigned refuses = 0;                  ///< The kinds of `View` that the op cannot read.
  unsigned adds = View::any;             ///< The kinds that the op may add to a view that it returns.
  unsigned removes = 0;                  ///< The kinds that the op removes from such a view.
  bool ranges = false;                   ///< The op needs the range of each plane of its first input.
  /// How many leading inputs are processed row by row along their first axis. The rest, such as weights, are shared by
  /// all rows.
  Index row_inputs = 1;
};

/// The summaries of a node's result that its readers need. They are cheap to compute while the result is written.
struct Summaries {
  std::optional<Scope> statistics{};
  bool ranges = false;
};

/// The statistics that a batch norm saw in training, and the running ones that they belong to.
template <class T>
struct Observation {
  Statistics<T> statistics;
  Index count;  ///< The number of elements behind each statistic.
  T momentum;
  const T* running_mean;
  const T* running_variance;
};

/// The inputs and outputs of the linear layers in one fp32 pass. The 8-bit passes round only their deviation from
/// these.
template <class T>
struct Anchors {
  struct Product {
    std::shared_ptr<T> x, y;
    Index rows;
  };

  std::vector<Product> products{};  ///< In the order of their calls.
  bool complete = false;            ///< While this is false, a pass runs in fp32 and adds to `products`.
  std::vector<char> exact{};        ///< For each example, whether it stays in fp32. If this is empty, none does.

  /// Whether an example of a run may be rounded. A run of several passes holds the examples once for each.
  bool rounds(Index example) const { return complete && (exact.empty() || !exact[example % std::ssize(exact)]); }
};

/// Splits a node's elements into equal parts, with a flag for each that says whether any output depends on it. An empty
/// list means that all are needed.
using NeededParts = std::vector<char>;

/// The flags for a finer split into `count` parts. If `count` is no multiple of the number of parts, all are needed.
inline NeededParts cut_into(Index count, const NeededParts& parts) {
  NeededParts finer(count, 1);
  if (parts.empty() || count % std::ssize(parts) != 0) return finer;
  for (Index i = 0, each = count / std::ssize(parts); i < count; ++i) finer[i] = parts[i / each];
  return finer;
}

/// The state that the ops of one run share.
template <class T, class B>
struct RunState {
  Workspace<T, typename B::Memory>* workspace;
  Draws draws{};
  std::vector<Value<T>> values{};
  std::vector<Observation<T>> observations{};
  const Team* team = &alone;  ///< The processes that hold the rest of the batch.
  std::vector<T> steps{};     ///< The input's quantisation step in each 8-bit convolution that has run.
  Anchors<T>* anchors = nullptr;
  Index next_anchor = 0;
  std::vector<NeededParts> needed{};  ///< Empty, or one for each node. An op may leave unneeded parts unwritten.
};

/// The argument of an op's `forward`.
template <class T, class B>
struct Forward {
  RunState<T, B>& run;
  std::span<const Index> input_nodes;
  const Shape& shape;  ///< The shape of the result.
  const Summaries& summaries;
  Index node;

  Index inputs() const { return std::ssize(input_nodes); }
  const Value<T>& input(Index i) const { return run.values[input_nodes[i]]; }
  /// The array of a plain input, or null if the op was recorded without it.
  const T* data(Index i) const { return i < inputs() ? input(i).data() : nullptr; }
  /// The same array with its owner, for a view that outlasts this step.
  std::shared_ptr<T> array(Index i) const { return i < inputs() ? input(i).array() : nullptr; }

  /// Splits a node into `count` equal parts, and says which are needed.
  NeededParts needed(Index of_node, Index count) const {
    return run.needed.empty() ? NeededParts(count, 1) : cut_into(count, run.needed[of_node]);
  }

  /// The indices of the needed rows, among the result's `count` rows.
  std::vector<Index> needed_rows(Index count) const {
    std::vector<Index> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    if (run.needed.empty()) return rows;
    const NeededParts parts = needed(node, count);
    std::erase_if(rows, [&](Index row) { return !parts[row]; });
    return rows;
  }

  std::optional<RowDropout> dropout_at(const std::optional<DropoutSite>& site) const {
    return site ? std::optional<RowDropout>({*site, run.draws}) : std::nullopt;
  }

  Output<T> allocate() const { return run.workspace->output(shape); }
  Output<T> allocate(Channels channels) const { return run.workspace->output(shape, std::move(channels)); }

  /// Adds room for the ranges of the planes, if a reader needs them. The back ends' own operations fill them in.
  Output<T> bounded(Output<T> y) const {
    if (summaries.ranges) y.ranges = run.workspace->take(2 * shape.batch() * shape.channels());
    return y;
  }

  /// Also adds room for the statistics that a reader wants.
  Output<T> summarised(Output<T> y) const {
    if (summaries.statistics) y.statistics = run.workspace->statistics(shape, *summaries.statistics);
    return bounded(std::move(y));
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

template <class T, class B>
class Var;

/// An op has `forward`, and `Shape shape(const Shape&...)`, which also checks its inputs. To be trained through, it
/// needs `backward`. It may have `traits()`, a `name`, and `element(Element...)` if its result need not be real.
template <class Op, class T, class B>
concept Operation = requires(const Op& op, const Forward<T, B>& forward) {
  { op.forward(forward) } -> std::same_as<Value<T>>;
};

/// A whole op, such as attention, has `lower` instead, which records it as simpler ops. That gives it a gradient and a
/// way to run on every back end. If it also has `runs_whole<B>(shape)` and `forward`, a prediction may run it as one
/// kernel.
template <class Op, class T, class B>
concept WholeOperation = requires(const Op& op, std::span<const Var<T, B>> inputs) { op.lower(inputs); };

/// Any op, behind one type.
template <class T, class B>
struct AnyOp {
  using ShapeRule = Shape (*)(const AnyOp&, std::span<const Shape>);

  ShapeRule shape_rule = nullptr;  ///< The op's `shape`, for the number of inputs that it was recorded with.

  virtual ~AnyOp() = default;
  virtual std::string name() const = 0;
  virtual Value<T> forward(const Forward<T, B>& step) const = 0;
  virtual void backward(const Backward<T, B>& step) const = 0;

  virtual bool is_whole() const = 0;
  /// Whether the back end has one kernel for this whole op, given the shape of its result.
  virtual bool runs_whole(const Shape& shape) const = 0;
  /// Records a whole op's simpler ops, and gives the node of their result.
  virtual Index lower(std::span<const Var<T, B>> inputs) const = 0;
};

template <class Op, class T, class B>
struct OpHolder final : AnyOp<T, B> {
  Op op;

  explicit OpHolder(Op held) : op(std::move(held)) {}

  std::string name() const override {
    if constexpr (requires { op.name(); }) {
      return op.name();
    } else if constexpr (requires { op.name; }) {
      return std::string(op.name);
    }
    return "op";
  }

  Value<T> forward(const Forward<T, B>& step) const override {
    if constexpr (requires { op.forward(step); }) return op.forward(step);
    fail(name(), " cannot run until it is lowered");
  }

  void backward(const Backward<T, B>& step) const override {
    if constexpr (requires { op.backward(step); }) return op.backward(step);
    fail(name(), " has no gradient");
  }

  bool is_whole() const override { return WholeOperation<Op, T, B>; }

  bool runs_whole(const Shape& shape) const override {
    if constexpr (requires { op.template runs_whole<B>(shape); }) return op.template runs_whole<B>(shape);
    return false;
  }

  Index lower(std::span<const Var<T, B>> inputs) const override {
    if constexpr (WholeOperation<Op, T, B>) return op.lower(inputs).node();
    fail(name(), " is not a whole op");
  }
};

}  // namespace mcdrop
