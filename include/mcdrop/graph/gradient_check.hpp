#pragma once

// Checking an op's gradient. `f` takes a std::vector of Vars, one for each input, and returns a Var of any shape.

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/backend/reference/reference.hpp"
#include "mcdrop/core/random.hpp"
#include "mcdrop/graph/autograd.hpp"
#include "mcdrop/graph/planner.hpp"

namespace mcdrop {

template <class T>
struct Derivatives {
  Tensor<T> output;
  T score;                           ///< The mean of the output under fixed random weights,
  std::vector<Tensor<T>> gradients;  ///< and its gradient for each input.
};

template <class B, class T, class F>
Derivatives<T> differentiate(const F& f, const std::vector<Tensor<T>>& inputs, bool fuse = B::optimised) {
  Graph<T, B> graph;
  std::vector<TensorOn<T, B>> stored;
  std::vector<Var<T, B>> variables;
  variables.reserve(inputs.size());
  for (const auto& input : inputs)
    variables.push_back(graph.parameter(stored.emplace_back(input.shape(), input.values())));
  const Var<T, B> output = f(variables);

  Tensor<T> weights(output.shape());
  Random random(0);
  for (T& weight : weights.values()) weight = T(random.normal(0.5, 1));  // Off centre, so that sums do not cancel.
  const Plan<T, B> value = training_plan(output, fuse),
                   score = training_plan(mean(output * graph.constant(weights)), fuse);

  Workspace<T, typename B::Memory> workspace;
  Run<T, B> run(score, workspace);
  Derivatives<T> result{download<B>(Run<T, B>(value, workspace).forward({})), download<B>(run.forward({}))[0], {}};
  const auto gradients = backward(run);
  for (const auto& input : stored) {
    const auto found = gradients.find(input.data());
    result.gradients.push_back(found == gradients.end() ? Tensor<T>(input.shape()) : download<B>(found->second));
  }
  return result;
}

/// The largest difference between f's gradients and central finite differences, relative to the largest of those.
/// It runs in double on the reference back end. A right gradient scores below 1e-6, away from kinks.
template <class F>
double gradient_error(const F& f, std::vector<Tensor<double>> inputs, bool fuse = false) {
  constexpr double step = 1e-6;
  const auto gradients = differentiate<Reference>(f, inputs, fuse).gradients;
  double error = 0, largest = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (Index j = 0; j < inputs[i].size(); ++j) {
      const double original = inputs[i][j];
      const auto score_at = [&](double x) {
        inputs[i][j] = x;
        return differentiate<Reference>(f, inputs).score;
      };
      const double slope = (score_at(original + step) - score_at(original - step)) / (2 * step);
      inputs[i][j] = original;
      if (std::isnan(slope - gradients[i][j])) return INFINITY;
      error = std::max(error, std::abs(slope - gradients[i][j]));
      largest = std::max(largest, std::abs(slope));
    }
  }
  return error == 0 ? 0 : error / largest;
}

}  // namespace mcdrop
