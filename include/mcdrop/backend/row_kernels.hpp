#pragma once

// What the kernels for transformers, recurrent networks and MLPs are given. They all work on rows of features.

#include <optional>
#include <span>
#include <vector>

#include "mcdrop/backend/functions.hpp"
#include "mcdrop/backend/geometry.hpp"
#include "mcdrop/core/draws.hpp"

namespace mcdrop {

/// A row-major matrix, or the left part of one.
template <class Element>
struct Pitched {
  Element* data = nullptr;
  Index pitch = 0;

  Element* operator[](Index row) const { return data + row * pitch; }
};

/// The weight is (outputs, inputs), or with `inputs_first` its transpose. The bias may be null.
template <class T>
struct LinearMap {
  Index inputs, outputs;
  const T* weight;
  bool inputs_first;
  const T* bias;
};

/// A dropout whose mask all rows share: the inputs that it keeps, and the factor on them.
template <class T>
struct KeptInputs {
  std::vector<Index> inputs;
  T gain;
};

/// y = activation(map(x)) for the listed rows. The others are left as they are.
template <class T>
struct RowProduct {
  LinearMap<T> map;
  Pitched<const T> x;
  Pitched<T> y;
  std::span<const Index> rows{};
  std::optional<elementwise::Unary> activation{};
  Memo* packed = nullptr;          ///< If this is set, the back end may keep the weight there in a layout of its own.
  Pitched<T> before_activation{};  ///< If this is set, it gets map(x) too.
  const KeptInputs<T>* kept = nullptr;  ///< If this is set, only these inputs count. It needs fp32.
};

/// For a product in 8 bits: y = y0 + W8 round(x - x0). Row r takes the row r % rows of x0 and y0.
template <class T>
struct Deviation {
  Pitched<const T> x0, y0;
  Index rows;
  Memo* rounded;  ///< The back end keeps its rounded weight here.
};

/// Dropout of elements on a stack of examples.
struct RowDropout {
  DropoutSite site;
  Draws draws;
};

/// y = norm(dropout(x) + other) for the listed rows, of which each example has `rows_per_example`.
template <class T>
struct RowSum {
  Index length, rows_per_example;
  const T *x, *other;
  std::span<const Index> rows;
  std::optional<RowDropout> dropout;
  std::optional<T> epsilon;  ///< The layer norm's epsilon, if there is a norm. Its weight and bias may both be null.
  const T *weight, *bias;
};

/// Attention on arrays of shape (examples, tokens, heads, features).
template <class T>
struct RowAttention {
  Index examples, heads, queries, keys, features, value_features;
  T scale;
  const T *query, *key, *value;
  Strided<T> bias;  ///< It is read as (examples, heads, queries, keys), and may be null.
  std::optional<RowDropout> dropout;
  /// For each example and token, whether its result is wanted, and whether its key and value may be read.
  std::span<const char> wanted, readable;
  std::span<const char> may_round;  ///< For each example, whether its products may be in bfloat16.
};

enum class Cell { tanh, relu, gru, lstm };

/// One step of a recurrent layer, with PyTorch's order of the gates.
template <class T>
struct RowStep {
  Cell cell;
  Index rows, width;
  Pitched<const T> from_input;  ///< The input's term of the gates, or null if `from_state` includes it.
  Pitched<T> from_state;        ///< The hidden state's term of the gates. It is overwritten.
  Pitched<const T> before;      ///< The previous step's hidden state.
  Pitched<T> hidden, memory;    ///< The new hidden state, and an LSTM's cell state, which is updated in place.
};

}  // namespace mcdrop
