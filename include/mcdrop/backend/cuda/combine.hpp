#pragma once

// A function of two arrays that are read with any strides: broadcasting arithmetic, and moving axes.

#include "mcdrop/backend/cuda/channel_runs.hpp"

MCDROP_PORTABLE(
    cuda_combine, namespace mcdrop::cuda {
      /// Its grid has a plane for each row along the innermost axis.
      struct Combine {
        static constexpr int capacity = 8;

        /// An axis of y, and how far a step along it moves in a and in b.
        struct Axis {
          Divisor size;
          int a, b;
        };

        elementwise::Binary f;
        int rank;
        const float *a, *b;
        float* y;
        Axis axes[capacity];  ///< The innermost comes first.

        void operator()(const Thread& thread) const {
          const float *left = a, *right = b;
          for (int k = 1, rest = thread.plane; k < rank; rest = rest / axes[k++].size) {
            left += rest % axes[k].size * axes[k].a;
            right += rest % axes[k].size * axes[k].b;
          }
          const Axis row = axes[0];
          float* out = y + thread.plane * row.size.value;
          thread.for_each([&](int i) { out[i] = f(left[i * row.a], right[i * row.b]); });
        }
      };
    })

namespace mcdrop::cuda {

/// Adjacent axes across which both arrays are contiguous are merged, so that the rows are long.
inline void combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, Out y) {
  static_assert(Combine::capacity == Shape::max_rank);
  if (y.shape.size() == 0) return;
  Combine body{f, 0, a.data, b.data, y.data(), {}};
  for (Index axis = y.shape.rank() - 1; axis >= 0; --axis) {
    if (y.shape[axis] == 1) continue;
    Combine::Axis& inner = body.axes[std::max(body.rank - 1, 0)];
    const Index span = inner.size.value;
    if (body.rank > 0 && a.strides[axis] == span * inner.a && b.strides[axis] == span * inner.b) {
      inner.size = span * y.shape[axis];
    } else {
      body.axes[body.rank++] = {y.shape[axis], int(a.strides[axis]), int(b.strides[axis])};
    }
  }
  const Index row = body.axes[0].size.value;
  launch(portable::cuda_combine, make_grid(y.shape.size() / row, row, 4), body);
}

}  // namespace mcdrop::cuda
