#pragma once

// Integers, and the rows of a table that they pick. Integers are few, so they are read and checked on the host.

#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/layout.hpp"

namespace mcdrop {

/// The whole numbers from `low` to `high`.
struct IntegerRange {
  Index low, high;
  std::string subject;  ///< What a message calls the numbers.

  template <class T>
  Index checked(T value) const {
    if (!(value >= T(low) && value <= T(high)) || value != std::floor(value)) {
      fail<ArgumentError>(subject, ": expected whole numbers from ", low, " to ", high, ", got ",
                          std::abs(value) < T(1e15) && value == std::floor(value) ? text(Index(value)) : text(value));
    }
    return static_cast<Index>(value);
  }
};

/// `what`, followed by the inputs that x is computed from, so that a message points to the data at fault.
template <Variable V>
std::string with_origin(std::string what, const V& x) {
  const std::vector<bool> needed = ancestors_of(x);
  const char* separator = " from '";
  for (Index i = 0; i <= x.node(); ++i) {
    const Index feed = x.graph()[i].feed;
    if (needed[i] && feed >= 0) what += std::exchange(separator, " and '") + x.graph().input_names()[feed] + "'";
  }
  return what;
}

namespace ops {

/// The same numbers as another type of element. Given a range, it checks that they lie in it.
struct Retype {
  static constexpr auto name = "retype";
  Element to;
  std::optional<IntegerRange> range{};

  static Shape shape(const Shape& x) { return x; }
  Element element(Element /*x*/) const { return to; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    if (range) {
      on_host<B>(step.data(0), step.shape.size(), [&](std::span<const T> values) {
        for (const T value : values) range->checked(value);
      });
    }
    return step.input(0);
  }

  static void backward(const auto& step) { step.pass_back(0, step.gradient); }
};

/// Picks rows by indices of shape (groups, picks), from a `shared` table (rows, width) or from one table for each
/// group, (groups, rows, width). With `adds` it does the reverse: it adds rows (groups, picks, width) into tables of
/// zeros.
struct Pick {
  IntegerRange range;  ///< The valid indices, up to the last row. A negative one counts from the end.
  bool shared, adds = false;

  const char* name() const { return adds ? "add_at" : "pick"; }
  Traits traits() const { return {.row_inputs = shared ? 1 : 2}; }
  Element element(Element /*indices*/, Element values) const { return adds ? Element::real : values; }

  Shape shape(const Shape& indices, const Shape& values) const {
    const Index rows = range.high + 1, width = values[values.axis(-1)];
    const Shape table = shared ? Shape{rows, width} : Shape{indices[0], rows, width};
    const Shape picked{indices[0], indices[1], width};
    if (indices.rank() != 2 || values != (adds ? picked : table)) {
      fail<ShapeError>(range.subject, ": indices of shape ", indices, " do not fit shape ", values);
    }
    return adds ? table : picked;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    return move_rows(step, step.data(1), step.allocate(), adds);
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    if (step.needs(1)) step.pass_back(1, move_rows(step, step.gradient.data(), step.allocate_gradient(1), !adds));
  }

 private:
  template <class T, class B>
  Value<T> move_rows(const Forward<T, B>& step, const T* from, const Output<T>& to, bool into_table) const {
    const Shape& shape = step.input(0).shape;
    const Index rows = range.high + 1, width = step.shape[step.shape.rank() - 1];
    if (into_table) B::Memory::zero(to.data(), to.shape.size());
    on_host<B>(step.data(0), shape.size(), [&](std::span<const T> indices) {
      for (Index pick = 0; pick < std::ssize(indices); ++pick) {
        const Index index = range.checked(indices[pick]);
        const Index row = (shared ? 0 : pick / shape[1] * rows) + (index < 0 ? index + rows : index);
        into_table ? B::apply(width, elementwise::Blend<T>{1, 1}, to.data() + row * width, from + pick * width)
                   : B::Memory::copy(from + row * width, to.data() + pick * width, width);
      }
    });
    return to.value();
  }
};

}  // namespace ops

/// x, with its numbers taken as another type of element. Nothing is rounded.
template <Variable V>
V retype(const V& x, Element element) {
  return x.element() == element ? x : record(ops::Retype{element}, x);
}

/// The rows of x along its first axis that the indices pick: their shape, followed by that of a row.
template <Variable V>
V pick_rows(const V& x, const V& indices, const IntegerRange& range) {
  const Shape rows{x.shape().batch(), x.shape().example_size()}, given = indices.shape();
  std::vector<Index> dims(given.dims().begin(), given.dims().end());
  for (Index axis = 1; axis < x.shape().rank(); ++axis) dims.push_back(x.shape()[axis]);
  const bool shared = x.stage() == Stage::weights;
  const V table = reshape(x, shared ? rows : Shape{1, rows[0], rows[1]});
  return reshape(record(ops::Pick{range, shared}, reshape(indices, {1, given.size()}), table), Shape(dims));
}

/// The rows of a table (entries, features) for ids of any shape. An id outside the table is an ArgumentError.
template <Variable V>
V embedding(const V& ids, const V& table, const std::string& subject = "embedding") {
  if (table.shape().rank() != 2) fail<ShapeError>(subject, ": expected a table of two axes, got ", table.shape());
  const Index last = table.shape()[0] - 1, most = largest_integer<typename V::Scalar>;
  if (last > most) fail<ShapeError>(subject, ": expected at most ", most + 1, " entries, got ", last + 1);
  return pick_rows(table, ids, {0, last, with_origin(subject + ", with ids", ids)});
}

}  // namespace mcdrop
