#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/backend/value.hpp"

namespace mcdrop::host {

/// A source's pending steps for one channel of one example, as leaky_relu(scale * x + shift, slope).
template <class T>
struct Pointwise {
  T scale = 1, shift = 0, slope = 1;

  T operator()(T x) const {
    const T y = scale * x + shift;
    return y > 0 ? y : slope == 0 && y < 0 ? 0 : slope * y;  // Minus infinity times 0 would be NaN.
  }
};

/// 1 / sqrt(variance + epsilon)
template <class T>
T inverse_deviation(const Norm<T>& norm, Index index) {
  return 1 / std::sqrt(norm.statistics.variance.get()[index] + norm.epsilon);
}

template <class T>
Pointwise<T> pending_steps(const Source<T>& source, Index example, Index channel, bool blank = false) {
  Pointwise<T> steps{source.gain, 0, source.slopes ? source.slopes.get()[channel * source.slope_stride] : source.slope};
  if (const auto& norm = source.norm) {
    const Index index = norm->statistics.index(example, channel);
    const T factor = steps.scale * inverse_deviation(*norm, index) * (norm->weight ? norm->weight.get()[channel] : 1);
    steps.scale = factor * norm->input_gain;
    steps.shift = source.gain * (norm->bias ? norm->bias.get()[channel] : 0);
    // A blank channel is all zeros, so it equals its mean. Its statistics were never computed.
    if (blank && norm->statistics.scope == Scope::example) return {0, steps.shift, steps.slope};
    steps.shift -= factor * norm->statistics.mean.get()[index];
  }
  return steps;
}

/// One channel of one example.
template <class T>
struct Plane {
  const T* data;
  Pointwise<T> pending;

  T operator[](Index i) const { return pending(data[i]); }
};

/// The live channels of a value in host memory, numbered from 0 across its sources.
template <class T>
class Planes {
 public:
  explicit Planes(const Value<T>& value) : shape_(value.shape), channels_(value.live()) {
    const bool per_example = std::ranges::any_of(value.sources, [](const Source<T>& source) {
      return source.norm && source.norm->statistics.scope == Scope::example;
    });
    pending_stride_ = per_example ? count() : 0;
    const Index size = shape_.plane_size(), rows = per_example ? shape_.batch() : 1;
    storage_.reserve(count());
    pending_.reserve(rows * count());
    for (Index example = 0; example < rows; ++example) {
      for (const auto& source : value.sources) {
        for (const auto& [channel, plane] : source.live) {
          const bool blank = plane == Source<T>::blank;
          if (example == 0) {
            storage_.push_back(blank ? Storage{source.zeros.get(), 0}
                                     : Storage{source.data.get() + plane * size, source.planes * size});
          }
          pending_.push_back(pending_steps(source, example, channel, blank));
        }
      }
    }
  }

  const Shape& shape() const { return shape_; }
  const Channels& channels() const { return channels_; }
  Index count() const { return std::ssize(channels_); }

  /// The planes of one channel, as a function of the example.
  auto channel(Index index) const {
    return [storage = storage_[index], pending = &pending_[index], stride = pending_stride_](Index example) {
      return Plane<T>{storage.first + example * storage.stride, pending[example * stride]};
    };
  }

  Plane<T> operator()(Index example, Index index) const { return channel(index)(example); }

 private:
  struct Storage {
    const T* first;
    Index stride;
  };

  Shape shape_;
  Channels channels_;
  std::vector<Storage> storage_;
  std::vector<Pointwise<T>> pending_;
  Index pending_stride_ = 0;
};

}  // namespace mcdrop::host
