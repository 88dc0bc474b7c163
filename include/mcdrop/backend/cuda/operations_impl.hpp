#pragma once

// The definitions of the operations in declaration.hpp.

#include <algorithm>
#include <array>
#include <bit>

#include "mcdrop/backend/cuda/combine.hpp"
#include "mcdrop/backend/cuda/convolution.hpp"
#include "mcdrop/backend/cuda/declaration.hpp"
#include "mcdrop/backend/cuda/device.hpp"
#include "mcdrop/backend/cuda/pointwise.hpp"
#include "mcdrop/backend/cuda/pooling.hpp"
#include "mcdrop/backend/cuda/resample.hpp"
#include "mcdrop/backend/cuda/statistics.hpp"

namespace mcdrop::cuda {

MCDROP_DEFINITION std::shared_ptr<void> Memory::allocate_bytes(std::size_t bytes) {
  return bytes == 0 ? nullptr : CurrentDevice()->allocate(bytes);
}

MCDROP_DEFINITION void Memory::zero_bytes(void* to, std::size_t bytes) {
  if (bytes > 0) api::cudaMemsetAsync(to, 0, bytes, CurrentDevice()->stream());
}

MCDROP_DEFINITION void Memory::copy_bytes(const void* from, void* to, std::size_t bytes, Route route) {
  if (bytes == 0) return;
  const CurrentDevice gpu;
  if (route == Route::within) return api::cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu->stream());
  api::cudaMemcpyAsync(to, from, bytes, route == Route::up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                       gpu->stream());
  gpu->wait();
}

MCDROP_DEFINITION Kernel::Kernel(std::string_view source, const std::type_info& body, std::size_t size)
    : function_(CurrentDevice()->load(source, body, size)) {}

MCDROP_DEFINITION void Kernel::launch(const Grid& grid, const void* body) const {
  std::array<void*, 2> arguments{const_cast<Grid*>(&grid), const_cast<void*>(body)};
  api::cudaLaunchKernel(function_, dim3(unsigned(block_count(grid))), dim3(block_size), arguments.data(), 0,
                        CurrentDevice()->stream());
}

}  // namespace mcdrop::cuda

namespace mcdrop {

MCDROP_DEFINITION void Cuda::open() { cuda::lasting<cuda::Device>(); }
MCDROP_DEFINITION void Cuda::wait() { cuda::CurrentDevice()->wait(); }
MCDROP_DEFINITION void Cuda::define(std::string_view source) { cuda::CurrentDevice()->define(source); }

MCDROP_DEFINITION void Cuda::set_precision(Precision precision) {
  if (precision != Precision::fp32 && precision != Precision::tf32) {
    fail<ArgumentError>("cuda: expected the precision fp32 or tf32, got ", name_of(precision));
  }
  const cuda::CurrentDevice gpu;
  gpu->precision = gpu->has_tf32() ? precision : Precision::fp32;
}

MCDROP_DEFINITION Precision Cuda::precision() { return cuda::CurrentDevice()->precision; }

MCDROP_DEFINITION Index Cuda::filling_elements() { return cuda::CurrentDevice()->filling_elements; }
MCDROP_DEFINITION void Cuda::set_filling_elements(Index elements) {
  cuda::CurrentDevice()->filling_elements = elements;
}

/// A run holds several tensors of this size, their gathered copies and cuDNN's workspace. As a power of two, it stays
/// the same while the free memory changes a little.
MCDROP_DEFINITION Index Cuda::batch_elements(bool /*skipping*/) {
  constexpr std::size_t copies = 16, enough = std::size_t{1} << 28;
  return static_cast<Index>(
      std::min(std::bit_floor(cuda::CurrentDevice()->memory().free / (copies * sizeof(float))), enough));
}

MCDROP_DEFINITION void Cuda::sum(std::span<const Value<float>> terms, Out y) { cuda::sum(terms, y); }

MCDROP_DEFINITION void Cuda::drop(In x, const DropoutSite& site, const Draws& draws, Out y) {
  cuda::drop(x, site, draws, y);
}

MCDROP_DEFINITION void Cuda::relu_gradient(In x, float slope, In dy, Out dx) { cuda::relu_gradient(x, slope, dy, dx); }

MCDROP_DEFINITION void Cuda::convolve(In x, const Filter<const float>& filter, Out y) {
  cuda::convolve(x, filter, false, y);
}

MCDROP_DEFINITION void Cuda::convolve_transposed(In x, const Filter<const float>& filter, Out y) {
  cuda::convolve(x, filter, true, y);
}

MCDROP_DEFINITION void Cuda::convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
  cuda::convolve_filter_gradient(x, dy, gradient);
}

MCDROP_DEFINITION void Cuda::measure(In x, const Statistics<float>& statistics) { cuda::measure(x, statistics); }

MCDROP_DEFINITION void Cuda::norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx,
                                           float* weight, float* bias) {
  cuda::norm_gradient(x, norm, own_statistics, dy, dx, weight, bias);
}

MCDROP_DEFINITION void Cuda::average(In x, float* result) { cuda::average(x, result); }

MCDROP_DEFINITION void Cuda::pool(In x, const Pooling& pooling, Out y) { cuda::pool(x, pooling, y); }

MCDROP_DEFINITION void Cuda::pool_gradient(In x, const Pooling& pooling, In dy, Out dx) {
  cuda::pool_gradient(x, pooling, dy, dx);
}

MCDROP_DEFINITION void Cuda::resample(In x, const Resampling& maps, Out y) { cuda::resample(x, maps, y); }

MCDROP_DEFINITION void Cuda::activate(In x, const elementwise::Unary& f, Out y) { cuda::activate(x, f, y); }

MCDROP_DEFINITION void Cuda::combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, Out y) {
  cuda::combine(f, a, b, y);
}

MCDROP_DEFINITION void Cuda::multiply(const MatrixProducts& products, const float* left, const float* right,
                                      float* result) {
  cuda::lasting<cuda::Cublas>().multiply(products, left, right, result);
}

}  // namespace mcdrop

// NOLINTEND(misc-definitions-in-headers)
