#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/memory.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// A dense row-major array that owns its elements: a copy is a deep copy.
template <class T, class Memory = Host>
class Tensor {
  static constexpr bool on_host = std::same_as<Memory, Host>;

 public:
  using Scalar = T;

  Tensor() = default;

  /// All zeros.
  explicit Tensor(const Shape& shape) : shape_(shape), data_(Memory::template allocate<T>(size())) {
    Memory::zero(data(), size());
  }

  /// A copy of `values`, which lie on the host.
  Tensor(const Shape& shape, std::span<const T> values) : shape_(shape) {
    if (std::ssize(values) != size()) {
      fail<ShapeError>("tensor: shape ", shape, " expects ", size(), " values, got ", values.size());
    }
    data_ = Memory::template allocate<T>(size());
    Memory::upload(values.data(), data(), std::ssize(values));
  }
  Tensor(const Shape& shape, std::initializer_list<T> values)
      : Tensor(shape, std::span<const T>(values.begin(), values.size())) {}

  /// A tensor on elements that `array` owns or borrows, with no copy. Inputs of a prediction may lie anywhere; a
  /// network's weights need `Host::slack` readable bytes after them.
  static Tensor wrapping(const Shape& shape, std::shared_ptr<T> array) {
    Tensor tensor;
    tensor.shape_ = shape;
    tensor.data_ = std::move(array);
    return tensor;
  }

  Tensor(const Tensor& other) : shape_(other.shape_), data_(Memory::template allocate<T>(size())) {
    Memory::copy(other.data(), data(), size());
  }
  Tensor(Tensor&& other) noexcept { swap(other); }
  Tensor& operator=(Tensor other) noexcept {
    swap(other);
    return *this;
  }
  ~Tensor() = default;

  const Shape& shape() const { return shape_; }
  Index size() const { return shape_.size(); }
  bool empty() const { return size() == 0; }

  /// An address in `Memory`.
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }

  // clang-format off
  std::span<T> values() requires on_host { return {data(), data() + size()}; }
  std::span<const T> values() const requires on_host { return {data(), data() + size()}; }
  T& operator[](Index i) requires on_host { return data()[i]; }
  const T& operator[](Index i) const requires on_host { return data()[i]; }

  /// The elements at one index of the first axis.
  std::span<T> example(Index n) requires on_host { return values().subspan(n * stride(), stride()); }
  std::span<const T> example(Index n) const requires on_host { return values().subspan(n * stride(), stride()); }
  // clang-format on

  Tensor<T> to_host() const {
    Tensor<T> host(shape_);
    Memory::download(data(), host.data(), size());
    return host;
  }

 private:
  Index stride() const { return shape_.example_size(); }

  void swap(Tensor& other) noexcept {
    std::swap(shape_, other.shape_);
    std::swap(data_, other.data_);
  }

  Shape shape_{0};
  std::shared_ptr<T> data_;
};

}  // namespace mcdrop
