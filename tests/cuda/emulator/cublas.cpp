// cuBLAS's matrix product, by its definition.

#include <cublas_v2.h>

#include "gpu.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace mcdrop::emulator {
extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  expect(Gpu::current == mcdrop_emulator_controls.gpu, "a cuBLAS handle on the stream's GPU");
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math = mode;
  return CUBLAS_STATUS_SUCCESS;
}

/// Column-major: C (m, n) = alpha op(A) (m, k) op(B) (k, n) + beta C, for each matrix of the batch.
cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                         int m, int n, int k, const float* alpha, const float* A, int lda,
                                         long long strideA, const float* B, int ldb, long long strideB,
                                         const float* beta, float* C, int ldc, long long strideC, int batchCount) {
  Work work(handle->stream);
  const auto matrices = [&](auto* data, cublasOperation_t operation, long rows, long columns, long leading,
                            long stride) {
    const bool transposed = operation != CUBLAS_OP_N;
    if (transposed) std::swap(rows, columns);
    expect(leading >= rows, "a leading dimension of at least ", rows, ", got ", leading);
    work.open(data, ((batchCount - 1) * stride + (columns - 1) * leading + rows) * sizeof(float));
    return [=](long which, long i, long j) -> auto& {
      return data[which * stride + (transposed ? j + i * leading : i + j * leading)];
    };
  };
  const auto a = matrices(A, transa, m, k, lda, strideA), b = matrices(B, transb, k, n, ldb, strideB);
  const auto c = matrices(C, CUBLAS_OP_N, m, n, ldc, strideC);
  const bool tf32 = handle->math == CUBLAS_TF32_TENSOR_OP_MATH;
  for (int which = 0; which < batchCount; ++which) {
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        double total = 0;
        for (int l = 0; l < k; ++l) total += factor(a(which, i, l), tf32) * factor(b(which, l, j), tf32);
        blend(*alpha, total, *beta, c(which, i, j));
      }
    }
  }
  ++mcdrop_emulator_controls.launches;
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace mcdrop::emulator
