#pragma once

// What the units of the compiled module share. python/mcdrop/_core.pyi declares the module.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <utility>
#include <vector>

#include "mcdrop/core/tensor.hpp"

namespace mcdrop::python {

namespace nb = nanobind;

using Array = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

/// A read-only tensor on the array's own elements, without a copy. The array must outlive it.
inline Tensor<float> borrowed_tensor(const Array& array) {
  const std::vector<Index> dims(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return Tensor<float>::wrapping(Shape(dims), {std::shared_ptr<void>(), const_cast<float*>(array.data())});
}

/// A NumPy array that takes over the tensor's elements, or None for an empty tensor.
inline nb::object to_numpy(Tensor<float>&& tensor) {
  if (tensor.empty()) return nb::none();
  auto* kept = new Tensor<float>(std::move(tensor));
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Tensor<float>*>(pointer); });
  const std::vector<std::size_t> dims(kept->shape().dims().begin(), kept->shape().dims().end());
  return nb::cast(nb::ndarray<nb::numpy, float>(kept->data(), dims.size(), dims.data(), owner));
}

/// A shape as Python shows it.
inline std::vector<Index> dims_of(const Shape& shape) { return {shape.dims().begin(), shape.dims().end()}; }

void bind_calibration(nb::module_& module);
void bind_mrs(nb::module_& module);
void bind_networks(nb::module_& module);
void bind_prediction(nb::module_& module);

}  // namespace mcdrop::python
