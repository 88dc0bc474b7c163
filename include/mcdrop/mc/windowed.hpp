#pragma once

// A prediction in sliding windows. Each window is a prediction of its own, and their results are blended.
//
// Blending the passes instead would average their noise away wherever windows overlap, and so leave seams of false
// certainty. It would also hold whole passes in memory.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/mc/sampler.hpp"
#include "mcdrop/mc/windows.hpp"

namespace mcdrop {

template <class T, class B>
class Windowed {
 public:
  /// One window of one example.
  struct Window {
    Index example, number;
    Inputs<T> inputs;
    PredictOptions options;
    WindowPlace place;
  };

  Windowed(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options)
      : inputs_(inputs),
        options_(options),
        windows_(inputs.at(0).shape(), options.window,
                 options.overlaps.empty() ? std::vector{options.overlap} : options.overlaps),
        totals_(windows_.image_shape(1)) {
    const Inputs<T> first = cut(0, 0);
    const auto drops_elements = [](const Node<T, B>& node) {
      return node.traits.dropout && !node.traits.dropout->whole_channels;
    };
    const auto planned = net.planned(request_for(net, first.example_types(), options));
    drops_elements_ = std::ranges::any_of(*planned->graph, drops_elements);
    gives_probabilities_ = planned->classes.are_probabilities;
    if (const Shape& shape = planned->output_shape(); shape != windows_.window_shape(shape.channels())) {
      fail<ShapeError>("window: expected a network whose output has the spatial size of its input, got shape ", shape);
    }
  }

  /// Whether the windows' noise is independent. Windows drop the same channels, but different elements.
  bool drops_elements() const { return drops_elements_; }
  bool gives_probabilities() const { return gives_probabilities_; }

  /// visit(window) for each window of each example. It must call `blend`.
  template <class Visit>
  void for_each(Visit visit) {
    const Index examples = inputs_.examples(), count = windows_.count();
    for (Index n = 0; n < examples; ++n) {
      for (Index i = 0; i < count; ++i) {
        const std::vector<char> owned = windows_.owned(i);
        Window window{n, i, cut(n, i), options_, {i, owned}};
        window.options.progress = {};
        window.options.first_example += n;
        if (options_.on_pass) {
          window.options.on_pass = [&](double share) { options_.on_pass((n + (i + share) / count) / examples); };
        }
        visit(window);
        if (n == 0) windows_.add(i, windows_.weights(), totals_.values(), [](T weight, Index) { return weight; });
      }
      if (options_.progress) options_.progress(n + 1, examples);
    }
  }

  /// Adds term(value, position) of a window's results to its example's rows of `whole`, which the first window creates.
  template <class Term>
  void add(const Window& window, const Tensor<T>& part, Tensor<T>& whole, Term term) const {
    if (part.empty()) return;
    const Index rows = part.shape().batch();
    if (whole.empty())
      whole = Tensor<T>(windows_.image_shape(part.shape().channels()).with_batch(rows * inputs_.examples()));
    for (Index row = 0; row < rows; ++row) {
      windows_.add(window.number, part.example(row), whole.example(window.example * rows + row), term);
    }
  }

  /// Adds a window's results to `whole` with Gaussian weights. After the last window, `normalise` divides by the
  /// weights' sum.
  void blend(const Window& window, const Tensor<T>& part, Tensor<T>& whole) const {
    add(window, part, whole,
        [weights = windows_.weights()](T value, Index position) { return weights[position] * value; });
  }

  void normalise(Tensor<T>& whole) const {
    for (Index plane = 0, size = totals_.size(); plane < whole.size(); plane += size) {
      for (Index i = 0; i < size; ++i) whole[plane + i] /= totals_[i];
    }
  }

  /// `blend` and `normalise` for standard errors, which add as squares where the windows' noise is independent.
  void blend_errors(const Window& window, const Tensor<T>& part, Tensor<T>& whole) const {
    if (!drops_elements_) return blend(window, part, whole);
    add(window, part, whole, [weights = windows_.weights()](T error, Index position) {
      return weights[position] * error * weights[position] * error;
    });
  }

  void normalise_errors(Tensor<T>& whole) const {
    for (T& error : whole.values()) error = drops_elements_ ? std::sqrt(error) : error;
    normalise(whole);
  }

 private:
  /// Every input that has the spatial size of the first is cut. Each window gets the others whole.
  Inputs<T> cut(Index example, Index window) const {
    Inputs<T> part;
    for (const auto& [name, x] : inputs_) {
      const Shape shape = x.shape().with_batch(1);
      const bool is_image = shape == windows_.image_shape(shape.channels());
      const std::span<const T> values = x.values.example(example);
      part.add(name, {is_image ? windows_.cut(window, values) : Tensor<T>(shape, values), x.element});
    }
    return part;
  }

  const Inputs<T>& inputs_;
  const PredictOptions& options_;
  SlidingWindows<T> windows_;
  Tensor<T> totals_;  // The sum of all windows' weights at each position.
  bool drops_elements_ = false, gives_probabilities_ = false;
};

}  // namespace mcdrop
