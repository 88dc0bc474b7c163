#pragma once

#include <array>
#include <limits>
#include <string_view>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// What a tensor's numbers stand for. All are stored in the network's scalar type, so that one set of kernels moves
/// them: a boolean is 0 or 1, and a complex tensor has a last axis of size 2 for its real and imaginary parts.
enum class Element { real, integer, boolean, complex };

inline std::string_view name_of(Element element) {
  return std::array{"real", "integer", "boolean", "complex"}[static_cast<std::size_t>(element)];
}

/// The scalar T holds every integer up to this size exactly. A larger one is refused, and never rounded.
template <class T>
inline constexpr Index largest_integer = (Index{1} << std::min(std::numeric_limits<T>::digits, 53)) - 1;

/// All that a plan needs to know of an input or an output.
struct TensorType {
  Shape shape;
  Element element = Element::real;

  bool operator==(const TensorType&) const = default;
};

}  // namespace mcdrop
