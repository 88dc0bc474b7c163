#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "mcdrop/backend/cuda/device.hpp"
#include "mcdrop/backend/dense_convolution.hpp"

namespace mcdrop::cuda {

/// cuDNN's default allows TF32.
inline cudnnMathType_t math_for(Precision precision) {
  return precision == Precision::tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
}

/// A problem in cuDNN's terms. It has no convolution below two axes, so a line is an image of one row.
struct Descriptors {
  Owned<cudnnTensorDescriptor_t> x, y;
  Owned<cudnnFilterDescriptor_t> w;
  Owned<cudnnConvolutionDescriptor_t> convolution;

  Descriptors(const DenseConvolution& problem, Precision precision) {
    const int axes = std::max(int(problem.x.spatial_rank()), 2);
    const auto numbers = [&](std::vector<int> leading, const Extent& extent) {
      for (int axis = 3 - axes; axis < 3; ++axis) leading.push_back(int(extent[axis]));
      return leading;
    };
    const auto tensor = [&](const Shape& shape) {
      auto made = own(api::cudnnDestroyTensorDescriptor, api::cudnnCreateTensorDescriptor);
      api::cudnnSetTensorNdDescriptorEx(made.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2 + axes,
                                        numbers({int(shape.batch()), int(shape.channels())}, shape.extent()).data());
      return made;
    };
    const Window& window = problem.window;
    x = tensor(problem.x);
    y = tensor(problem.y);
    w = own(api::cudnnDestroyFilterDescriptor, api::cudnnCreateFilterDescriptor);
    api::cudnnSetFilterNdDescriptor(
        w.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 2 + axes,
        numbers({int(problem.y.channels()), int(problem.x.channels() / window.groups)}, window.kernel).data());
    convolution = own(api::cudnnDestroyConvolutionDescriptor, api::cudnnCreateConvolutionDescriptor);
    api::cudnnSetConvolutionNdDescriptor(convolution.get(), axes, numbers({}, window.padding).data(),
                                         numbers({}, window.stride).data(), numbers({}, window.dilation).data(),
                                         CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    api::cudnnSetConvolutionGroupCount(convolution.get(), int(window.groups));
    api::cudnnSetConvolutionMathType(convolution.get(), math_for(precision));
  }
};

/// cuDNN's calls for one direction. `plain` is the deterministic algorithm that takes the most shapes.
template <Direction>
struct Calls;

template <>
struct Calls<Direction::forward> {
  using Candidate = cudnnConvolutionFwdAlgoPerf_t;
  static constexpr auto& rank = api::cudnnGetConvolutionForwardAlgorithm_v7;
  static constexpr auto& workspace = api::cudnnGetConvolutionForwardWorkspaceSize;
  static constexpr auto& run = api::cudnnConvolutionForward;
  static constexpr auto plain = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
  static constexpr auto winograd = CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED;
  static auto operands(const Descriptors& d) { return std::tuple(d.x.get(), d.w.get(), d.y.get()); }
};

template <>
struct Calls<Direction::backward_data> {
  using Candidate = cudnnConvolutionBwdDataAlgoPerf_t;
  static constexpr auto& rank = api::cudnnGetConvolutionBackwardDataAlgorithm_v7;
  static constexpr auto& workspace = api::cudnnGetConvolutionBackwardDataWorkspaceSize;
  static constexpr auto& run = api::cudnnConvolutionBackwardData;
  static constexpr auto plain = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  static constexpr auto winograd = CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED;
  static auto operands(const Descriptors& d) { return std::tuple(d.w.get(), d.y.get(), d.x.get()); }
};

template <>
struct Calls<Direction::backward_filter> {
  using Candidate = cudnnConvolutionBwdFilterAlgoPerf_t;
  static constexpr auto& rank = api::cudnnGetConvolutionBackwardFilterAlgorithm_v7;
  static constexpr auto& workspace = api::cudnnGetConvolutionBackwardFilterWorkspaceSize;
  static constexpr auto& run = api::cudnnConvolutionBackwardFilter;
  static constexpr auto plain = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
  static constexpr auto winograd = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED;
  static auto operands(const Descriptors& d) { return std::tuple(d.x.get(), d.y.get(), d.w.get()); }
};

/// Convolutions and their gradients.
///
/// A shape's algorithm is the first in cuDNN's own ranking that is deterministic and runs. Timing them, or looking at
/// the free memory, could choose differently in the next process, and a resumed training would then not repeat.
/// One that is not deterministic is the last resort.
class Cudnn {
 public:
  Cudnn() {
    const CurrentDevice gpu;
    workspace_limit_ = std::min(gpu->memory().total / 16, std::size_t{4} << 30);
    handle_ = own(api::cudnnDestroy, api::cudnnCreate);
    api::cudnnSetStream(handle_.get(), gpu->stream());
  }

  void solve(const DenseConvolution& problem, const Operands& arrays) {
    const CurrentDevice gpu;
    const std::lock_guard lock(mutex_);
    const Key key{problem, gpu->precision};
    switch (problem.direction) {
      case Direction::forward:
        return run<Calls<Direction::forward>>(key, arrays);
      case Direction::backward_data:
        return run<Calls<Direction::backward_data>>(key, arrays);
      case Direction::backward_filter:
        return run<Calls<Direction::backward_filter>>(key, arrays);
    }
  }

 private:
  /// cuDNN ranks an algorithm together with a math type, and picks its kernel by both.
  struct Algorithm {
    int number;
    cudnnMathType_t math;
    bool fallback;  ///< A fallback is exempt from the limit on the workspace.
  };

  struct Choice {
    Descriptors descriptors;
    std::deque<Algorithm> algorithms;        ///< The first is in use.
    std::optional<std::size_t> workspace{};  ///< The workspace's bytes, once the algorithm has run.
  };

  using Key = std::pair<DenseConvolution, Precision>;

  template <class C>
  void run(const Key& key, const Operands& arrays) {
    Choice& choice = choice_for<C>(key);
    for (; !choice.algorithms.empty(); choice.algorithms.pop_front()) {
      if (attempt<C>(choice, arrays)) return;
    }
    choices_.erase(key);
    fail<DeviceError>("cuDNN has no algorithm for a convolution of shape ", key.first.x, " to ", key.first.y, ": ",
                      describe(refusal_));
  }

  template <class C>
  Choice& choice_for(const Key& key) {
    if (const auto found = choices_.find(key); found != choices_.end()) return found->second;

    const auto& [problem, precision] = key;
    Choice choice{{problem, precision}, {}};
    const auto [first, second, result] = C::operands(choice.descriptors);
    std::array<typename C::Candidate, 16> ranked{};
    int count = 0;
    if (!accepted(C::rank, handle_.get(), first, second, choice.descriptors.convolution.get(), result,
                  int(ranked.size()), &count, ranked.data()))
      count = 0;
    std::vector<Algorithm> fallbacks{{C::plain, math_for(precision), true}};
    for (const auto& candidate : std::span(ranked).first(count)) {
      const bool coarse =
          candidate.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ||
          (candidate.mathType == CUDNN_TENSOR_OP_MATH && precision == Precision::fp32) ||
          (candidate.algo == C::winograd && volume(problem.window.kernel) > 9);  // Its error grows with the kernel.
      if (candidate.status != CUDNN_STATUS_SUCCESS || coarse) continue;
      // In fp32 the ranked math type may be the default, which would let TF32 back in.
      const cudnnMathType_t math = precision == Precision::tf32 ? candidate.mathType : math_for(precision);
      if (candidate.determinism == CUDNN_DETERMINISTIC) {
        choice.algorithms.push_back({candidate.algo, math, false});
      } else {
        fallbacks.push_back({candidate.algo, math, true});
      }
    }
    choice.algorithms.insert(choice.algorithms.end(), fallbacks.begin(), fallbacks.end());
    return choices_.emplace(key, std::move(choice)).first->second;
  }

  /// A ranking is only a forecast: an algorithm may still refuse the shape.
  template <class C>
  bool attempt(Choice& choice, const Operands& arrays) {
    const auto [first, second, result] = C::operands(choice.descriptors);
    const Algorithm& next = choice.algorithms.front();
    const auto algorithm = static_cast<decltype(C::Candidate::algo)>(next.number);
    cudnnConvolutionDescriptor_t convolution = choice.descriptors.convolution.get();
    std::size_t bytes = choice.workspace.value_or(0);
    if (!choice.workspace) {
      api::cudnnSetConvolutionMathType(convolution, next.math);
      if (!accepted(C::workspace, handle_.get(), first, second, convolution, result, algorithm, &bytes)) return false;
      if (bytes > workspace_limit_ && !next.fallback) return false;
    }
    const auto workspace = Memory::allocate<float>(divide_up(Index(bytes), sizeof(float)));
    const float one = 1, zero = 0;
    const bool ran = accepted(C::run, handle_.get(), &one, first, arrays.first, second, arrays.second, convolution,
                              algorithm, workspace.get(), bytes, &zero, result, arrays.result);
    choice.workspace = ran ? std::optional(bytes) : std::nullopt;
    return ran;
  }

  /// Calls the function. cuDNN refuses an algorithm as "not supported" or as a "bad parameter"; other failures throw.
  bool accepted(const auto& function, auto... arguments) {
    const cudnnStatus_t status = function.unchecked(arguments...);
    const auto category = CUDNN_STATUS_CATEGORY(status);
    if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) {
      refusal_ = status;
      return false;
    }
    function.check(status);
    return true;
  }

  cudnnStatus_t refusal_ = CUDNN_STATUS_NOT_SUPPORTED;  // The status of the latest refusal.
  std::size_t workspace_limit_ = 0;
  Owned<cudnnHandle_t> handle_;
  std::mutex mutex_;
  std::map<Key, Choice> choices_;
};

}  // namespace mcdrop::cuda
