#pragma once

#include <mutex>

#include "mcdrop/backend/cuda/device.hpp"
#include "mcdrop/backend/dense_convolution.hpp"

namespace mcdrop::cuda {

/// Linear layers and their gradients.
class Cublas {
 public:
  Cublas() {
    cudaStream_t stream = device().stream();
    handle_ = own(api::cublasDestroy, api::cublasCreate);
    api::cublasSetStream(handle_.get(), stream);
  }

  void solve(const DenseConvolution& problem, const Operands& arrays) {
    const int examples = int(problem.x.batch()), inputs = int(problem.x.channels()),
              outputs = int(problem.y.channels());
    switch (problem.direction) {
      case Direction::forward:
        return multiply({arrays.first, examples, inputs}, Matrix{arrays.second, outputs, inputs}.transpose(),
                        arrays.result);
      case Direction::backward_data:
        return multiply({arrays.second, examples, outputs}, {arrays.first, outputs, inputs}, arrays.result);
      case Direction::backward_filter:
        return multiply(Matrix{arrays.second, examples, outputs}.transpose(), {arrays.first, examples, inputs},
                        arrays.result);
    }
  }

 private:
  /// Row-major, or the transpose of one that is.
  struct Matrix {
    const float* data;
    int rows, columns;
    cublasOperation_t operation = CUBLAS_OP_N;

    Matrix transpose() const { return {data, columns, rows, CUBLAS_OP_T}; }
    int pitch() const { return operation == CUBLAS_OP_N ? columns : rows; }
  };

  /// cuBLAS is column-major, and so sees every transpose: it is asked for (a b)' = b' a'.
  void multiply(const Matrix& a, const Matrix& b, float* product) {
    const float one = 1, zero = 0;
    const std::lock_guard lock(mutex_);
    api::cublasSetMathMode(handle_.get(),
                           device().precision == Precision::tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
    api::cublasSgemm(handle_.get(), b.operation, a.operation, b.columns, a.rows, a.columns, &one, b.data, b.pitch(),
                     a.data, a.pitch(), &zero, product, b.columns);
  }

  std::mutex mutex_;
  Owned<cublasHandle_t> handle_;
};

}  // namespace mcdrop::cuda
