#pragma once

// The data that a network is called on: one tensor, or several with names.

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include "mcdrop/core/element.hpp"
#include "mcdrop/core/named.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// A tensor of real or complex numbers, integers or booleans, as a network with the scalar T reads it.
template <class T>
struct Input {
  Tensor<T> values;
  Element element = Element::real;

  Input(Tensor<T> tensor, Element kind = Element::real) : values(std::move(tensor)), element(kind) {}

  template <std::integral Integer>
  Input(const Tensor<Integer>& integers)
      : values(integers.shape()), element(std::same_as<Integer, bool> ? Element::boolean : Element::integer) {
    std::ranges::transform(integers.values(), values.data(), [](Integer i) { return static_cast<T>(i); });
  }

  Input(const Tensor<std::complex<T>>& numbers)
      : values(numbers.shape().with(numbers.shape().rank(), 2),
               std::span(reinterpret_cast<const T*>(numbers.data()), 2 * numbers.size())),
        element(Element::complex) {}

  const Shape& shape() const { return values.shape(); }
};

/// The first axis of each tensor runs over the same examples: `{{"input_ids", ids}, {"attention_mask", mask}}`.
template <class T = float>
class Inputs : public Named<Input<T>> {
 public:
  using Scalar = T;
  using Named<Input<T>>::Named;

  /// The name of a tensor that was given without one.
  static constexpr auto unnamed = "input";

  /// The only input of a network. It is not copied, and so must outlive this.
  Inputs(const Tensor<T>& x) {
    this->add(unnamed, Tensor<T>::wrapping(x.shape(), {std::shared_ptr<T>(), const_cast<T*>(x.data())}));
  }

  template <class Other>
    requires std::constructible_from<Input<T>, Tensor<Other>>
  Inputs(Tensor<Other>&& x) {
    this->add(unnamed, std::move(x));
  }

  template <class Other>
    requires(!std::same_as<Other, T> && std::constructible_from<Input<T>, Tensor<Other>>)
  Inputs(const Tensor<Other>& x) {
    this->add(unnamed, x);
  }

  Index examples() const { return this->at(0).shape().batch(); }

  /// The type of each input for one example.
  Named<TensorType> example_types() const {
    return this->map([](const Input<T>& x) { return TensorType{x.shape().with_batch(1), x.element}; });
  }

  /// A copy of `count` examples from `first` on.
  Inputs part(Index first, Index count) const {
    Inputs some;
    const auto all = rows(first, count);
    for (const auto& [name, x] : *this) some.add(name, {{x.shape().with_batch(count), all[some.size()]}, x.element});
    return some;
  }

  /// The elements of `count` examples from `first` on, for each input.
  std::vector<std::span<const T>> rows(Index first, Index count) const {
    std::vector<std::span<const T>> all;
    for (const auto& [name, x] : *this) {
      all.push_back(x.values.values().subspan(first * x.shape().example_size(), count * x.shape().example_size()));
    }
    return all;
  }

  /// Throws unless all inputs hold the same examples, and their integers are exact.
  void check() const {
    if (this->size() == 0) fail<ArgumentError>("expected at least one input");
    for (const auto& [name, x] : *this) {
      // A lone vector of real numbers is most often one example that lacks its first axis.
      const Index least_rank = this->size() == 1 && x.element == Element::real ? 2 : 1;
      if (x.values.empty() || x.shape().rank() < least_rank + (x.element == Element::complex ? 1 : 0)) {
        fail<ShapeError>(name, ": expected shape (examples, channels, spatial axes...), got ", x.shape());
      }
      if (x.shape().batch() != examples()) {
        fail<ShapeError>("expected ", examples(), " examples in '", name, "', as in '", this->name(0), "', got shape ",
                         x.shape());
      }
      const auto too_large = [](T value) { return std::abs(value) > static_cast<T>(largest_integer<T>); };
      if (x.element == Element::integer && std::ranges::any_of(x.values.values(), too_large)) {
        fail<ArgumentError>("expected integers of at most ", largest_integer<T>, " in '", name, "'");
      }
    }
  }
};

}  // namespace mcdrop
