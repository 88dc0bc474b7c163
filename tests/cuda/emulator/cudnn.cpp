// cuDNN's convolutions. Its rankings put first the algorithms that the back end must pass over.

#include "convolution.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace mcdrop::emulator {
namespace {

/// How each algorithm number behaves in the emulator, in all three directions. The back end falls back on 0 and 1.
enum Algorithm { plain_forward, plain_backward, good, not_deterministic, refuses_late, refuses, greedy, objects };

/// The three arrays of a convolution.
enum Array { x_array, w_array, y_array };

std::size_t workspace_of(int algorithm) { return algorithm == greedy ? std::size_t{1} << 40 : algorithm * 1001; }

/// For volumes and dilated kernels, no ranked algorithm is both deterministic and usable.
bool is_hard(const Convolution& problem) { return problem.x.rank == 5 || problem.dilation != std::array{1, 1, 1}; }

/// The good algorithm is ranked twice: first with a math type that is too coarse, and then with one that differs from
/// the descriptor's.
template <class Candidate>
cudnnStatus_t rank(const Convolution& problem, int requested, int* count, Candidate* candidates) {
  std::vector<std::pair<Algorithm, cudnnMathType_t>> order{{good, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION}};
  for (const Algorithm algorithm : {not_deterministic, greedy, refuses, objects, refuses_late}) {
    order.emplace_back(algorithm, problem.math);
  }
  if (!is_hard(problem))
    order.emplace_back(good, problem.math == CUDNN_FMA_MATH ? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH);
  *count = std::min(requested, int(order.size()));
  for (int i = 0; i < *count; ++i) {
    const auto [algorithm, math] = order[i];
    candidates[i] = {decltype(Candidate::algo)(algorithm),
                     CUDNN_STATUS_SUCCESS,
                     -1,
                     workspace_of(algorithm),
                     algorithm == not_deterministic ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC,
                     math,
                     {}};
  }
  ++mcdrop_emulator_controls.rankings;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t workspace_size(int algorithm, std::size_t* bytes) {
  *bytes = workspace_of(algorithm);
  return algorithm == refuses ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

struct Call {
  cudnnHandle_t handle;
  int algorithm;
  void* workspace;
  std::size_t bytes;
  const void *alpha, *beta;
};

/// Whichever array is unknown, each product adds to it the product of the other two.
template <Array unknown>
cudnnStatus_t solve(const Call& call, const Convolution& problem, const std::array<const void*, 3>& arrays) {
  if (call.algorithm == refuses_late) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  if (call.algorithm == objects || mcdrop_emulator_controls.refuses_all) return CUDNN_STATUS_BAD_PARAM;
  // Here the plain algorithms for the gradients take no dilation.
  const bool plain_runs = unknown == y_array || problem.dilation == std::array{1, 1, 1};
  if (call.algorithm == plain_backward && !plain_runs) return CUDNN_STATUS_NOT_SUPPORTED;
  const Algorithm plain = unknown == y_array ? plain_forward : plain_backward;
  const Algorithm fallback = plain_runs ? plain : not_deterministic;
  expect(call.algorithm == (is_hard(problem) ? fallback : good), "the first algorithm that will do, got ",
         call.algorithm);
  expect(call.algorithm != good || problem.math == CUDNN_FMA_MATH || problem.math == CUDNN_TENSOR_OP_MATH,
         "fp32, or the math type that the algorithm was ranked with");
  expect(call.bytes >= workspace_of(call.algorithm), "the workspace that the algorithm asked for");
  Work work(call.handle->stream);
  if (call.bytes > 0) work.open(call.workspace, call.bytes);

  const std::array sizes{problem.x.size(), problem.w.size(), problem.y.size()};
  std::array<std::vector<double>, 3> values;
  for (const Array array : {x_array, w_array, y_array}) {
    const auto* data = static_cast<const float*>(work.open(arrays[array], sizes[array] * sizeof(float)));
    values[array].resize(sizes[array]);
    if (array == unknown) continue;
    expect(gpu().find(data) != gpu().find(arrays[unknown]), "a result apart from its operands");
    for (long i = 0; i < sizes[array]; ++i) values[array][i] = factor(data[i], problem.math != CUDNN_FMA_MATH);
  }
  constexpr int a = (unknown + 1) % 3, b = (unknown + 2) % 3;
  long products = 0;
  problem.for_each_product([&](long in, long tap, long out) {
    const std::array at{in, tap, out};
    values[unknown][at[unknown]] += values[a][at[a]] * values[b][at[b]];
    ++products;
  });
  auto* result = static_cast<float*>(const_cast<void*>(arrays[unknown]));
  const float alpha = *static_cast<const float*>(call.alpha), beta = *static_cast<const float*>(call.beta);
  for (long i = 0; i < sizes[unknown]; ++i) blend(alpha, values[unknown][i], beta, result[i]);
  mcdrop_emulator_controls.products += products;
  ++mcdrop_emulator_controls.launches;
  return CUDNN_STATUS_SUCCESS;
}

using Handle = cudnnHandle_t;
using TensorLayout = cudnnTensorDescriptor_t;
using FilterLayout = cudnnFilterDescriptor_t;
using Geometry = cudnnConvolutionDescriptor_t;

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(Handle* handle) {
  expect(Gpu::current == mcdrop_emulator_controls.gpu, "a cuDNN handle on the stream's GPU");
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(Handle handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(Handle, TensorLayout x, FilterLayout w, Geometry geometry,
                                                     TensorLayout y, int requested, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* ranked) {
  return rank({x, w, geometry, y}, requested, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(Handle, FilterLayout w, TensorLayout y, Geometry geometry,
                                                          TensorLayout x, int requested, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
  return rank({x, w, geometry, y}, requested, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(Handle, TensorLayout x, TensorLayout y, Geometry geometry,
                                                            FilterLayout w, int requested, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
  return rank({x, w, geometry, y}, requested, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(Handle, TensorLayout, FilterLayout, Geometry, TensorLayout,
                                                      cudnnConvolutionFwdAlgo_t algorithm, size_t* bytes) {
  return workspace_size(algorithm, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(Handle, FilterLayout, TensorLayout, Geometry, TensorLayout,
                                                           cudnnConvolutionBwdDataAlgo_t algorithm, size_t* bytes) {
  return workspace_size(algorithm, bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(Handle, TensorLayout, TensorLayout, Geometry, FilterLayout,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm, size_t* bytes) {
  return workspace_size(algorithm, bytes);
}

cudnnStatus_t cudnnConvolutionForward(Handle handle, const void* alpha, TensorLayout x_layout, const void* x,
                                      FilterLayout w_layout, const void* w, Geometry geometry,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace, size_t bytes,
                                      const void* beta, TensorLayout y_layout, void* y) {
  return solve<y_array>({handle, algorithm, workspace, bytes, alpha, beta}, {x_layout, w_layout, geometry, y_layout},
                        {x, w, y});
}

cudnnStatus_t cudnnConvolutionBackwardData(Handle handle, const void* alpha, FilterLayout w_layout, const void* w,
                                           TensorLayout y_layout, const void* y, Geometry geometry,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace, size_t bytes,
                                           const void* beta, TensorLayout x_layout, void* x) {
  return solve<x_array>({handle, algorithm, workspace, bytes, alpha, beta}, {x_layout, w_layout, geometry, y_layout},
                        {x, w, y});
}

cudnnStatus_t cudnnConvolutionBackwardFilter(Handle handle, const void* alpha, TensorLayout x_layout, const void* x,
                                             TensorLayout y_layout, const void* y, Geometry geometry,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace, size_t bytes,
                                             const void* beta, FilterLayout w_layout, void* w) {
  return solve<w_array>({handle, algorithm, workspace, bytes, alpha, beta}, {x_layout, w_layout, geometry, y_layout},
                        {x, w, y});
}

}  // extern "C"
}  // namespace mcdrop::emulator
