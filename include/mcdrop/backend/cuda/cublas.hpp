#pragma once

#include <mutex>

#include "mcdrop/backend/cuda/device.hpp"
#include "mcdrop/backend/dense_convolution.hpp"

namespace mcdrop::cuda {

/// Matrix products, and so linear layers and their gradients.
class Cublas {
 public:
  Cublas() {
    const CurrentDevice gpu;
    handle_ = own(api::cublasDestroy, api::cublasCreate);
    api::cublasSetStream(handle_.get(), gpu->stream());
  }

  /// cuBLAS is column-major, and so sees every transpose: it is asked for (a b)' = b' a'.
  void multiply(const MatrixProducts& p, const float* left, const float* right, float* result) {
    const auto operation = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const int rows = int(p.rows), inner = int(p.inner), columns = int(p.columns);
    const float one = 1, zero = 0;
    const CurrentDevice gpu;
    const std::lock_guard lock(mutex_);
    api::cublasSetMathMode(handle_.get(),
                           gpu->precision == Precision::tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
    api::cublasSgemmStridedBatched(handle_.get(), operation(p.right_transposed), operation(p.left_transposed),  //
                                   columns, rows, inner, &one,                                                  //
                                   right, p.right_transposed ? inner : columns, p.inner * p.columns,            //
                                   left, p.left_transposed ? rows : inner, p.rows * p.inner,                    //
                                   &zero, result, columns, p.rows * p.columns, int(p.count));
  }

  void solve(const DenseConvolution& problem, const Operands& arrays) {
    const Index examples = problem.x.batch(), inputs = problem.x.channels(), outputs = problem.y.channels();
    switch (problem.direction) {
      case Direction::forward:  // y = x w'
        return multiply({1, examples, inputs, outputs, false, true}, arrays.first, arrays.second, arrays.result);
      case Direction::backward_data:  // dx = dy w
        return multiply({1, examples, outputs, inputs}, arrays.second, arrays.first, arrays.result);
      case Direction::backward_filter:  // dw = dy' x
        return multiply({1, outputs, examples, inputs, true}, arrays.second, arrays.first, arrays.result);
    }
  }

 private:
  std::mutex mutex_;
  Owned<cublasHandle_t> handle_;
};

}  // namespace mcdrop::cuda
