#pragma once

// A convolution as cuDNN's own descriptors report it, computed by its definition.

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "gpu.hpp"

namespace mcdrop::emulator {

/// The dimensions and strides of an array, brought to five axes.
struct Layout {
  std::array<int, 5> dims{}, strides{};
  int rank = 0;

  explicit Layout(cudnnTensorDescriptor_t tensor) {
    cudnnDataType_t type{};
    const auto status = MCDROP_REAL(cudnnGetTensorNdDescriptor)(tensor, 5, &type, &rank, dims.data(), strides.data());
    expect(status == CUDNN_STATUS_SUCCESS && type == CUDNN_DATA_FLOAT, "a tensor of floats");
    add_depth();
  }

  explicit Layout(cudnnFilterDescriptor_t filter) {
    cudnnDataType_t type{};
    cudnnTensorFormat_t format{};
    const auto status = MCDROP_REAL(cudnnGetFilterNdDescriptor)(filter, 5, &type, &format, &rank, dims.data());
    expect(status == CUDNN_STATUS_SUCCESS && type == CUDNN_DATA_FLOAT && format == CUDNN_TENSOR_NCHW,
           "a KCRS filter of floats");
    for (int axis = rank - 1, stride = 1; axis >= 0; stride *= dims[axis--]) strides[axis] = stride;
    add_depth();
  }

  long at(long first, long second, long z, long y, long x) const {
    return first * strides[0] + second * strides[1] + z * strides[2] + y * strides[3] + x * strides[4];
  }

  long size() const { return at(dims[0] - 1, dims[1] - 1, dims[2] - 1, dims[3] - 1, dims[4] - 1) + 1; }

 private:
  void add_depth() {
    expect(rank == 4 || rank == 5, "4 or 5 axes, got ", rank);
    if (rank == 5) return;
    dims = {dims[0], dims[1], 1, dims[2], dims[3]};
    strides = {strides[0], strides[1], 0, strides[2], strides[3]};
  }
};

struct Convolution {
  Layout x, w, y;
  std::array<int, 3> padding{0, 0, 0}, stride{1, 1, 1}, dilation{1, 1, 1};
  int groups = 1;
  cudnnMathType_t math{};

  Convolution(cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t filter, cudnnConvolutionDescriptor_t convolution,
              cudnnTensorDescriptor_t output)
      : x(input), w(filter), y(output) {
    int axes = 0;
    cudnnConvolutionMode_t mode{};
    cudnnDataType_t type{};
    const int skipped = 5 - x.rank;
    MCDROP_REAL(cudnnGetConvolutionNdDescriptor)
    (convolution, 3 - skipped, &axes, &padding[skipped], &stride[skipped], &dilation[skipped], &mode, &type);
    MCDROP_REAL(cudnnGetConvolutionMathType)(convolution, &math);
    MCDROP_REAL(cudnnGetConvolutionGroupCount)(convolution, &groups);
    expect(mode == CUDNN_CROSS_CORRELATION && type == CUDNN_DATA_FLOAT, "a cross-correlation in float");
    expect(axes + 2 == x.rank && w.rank == x.rank && y.rank == x.rank, "descriptors of one rank");
    expect(w.dims[1] * groups == x.dims[1] && w.dims[0] % groups == 0, "a filter for ", x.dims[1], " channels in ",
           groups, " groups, got one of ", w.dims[0], " by ", w.dims[1]);

    std::array<int, 5> dims{};
    const auto status =
        MCDROP_REAL(cudnnGetConvolutionNdForwardOutputDim)(convolution, input, filter, x.rank, dims.data());
    if (skipped > 0) dims = {dims[0], dims[1], 1, dims[2], dims[3]};
    expect(status == CUDNN_STATUS_SUCCESS && dims == y.dims, "the output shape that cuDNN works out");
  }

  /// visit(index in x, in w, in y) for every product.
  template <class Visit>
  void for_each_product(Visit visit) const {
    const auto along_depth = pairs(0), along_height = pairs(1), along_width = pairs(2);
    for (int n = 0; n < x.dims[0]; ++n) {
      for (int k = 0; k < w.dims[0]; ++k) {
        const int first = k / (w.dims[0] / groups) * w.dims[1];  // The first input channel of this output's group.
        for (int c = 0; c < w.dims[1]; ++c) {
          for (const Pair& d : along_depth) {
            for (const Pair& h : along_height) {
              const long in = x.at(n, first + c, d.input, h.input, 0), tap = w.at(k, c, d.tap, h.tap, 0),
                         out = y.at(n, k, d.output, h.output, 0);
              for (const Pair& p : along_width)
                visit(in + p.input * x.strides[4], tap + p.tap * w.strides[4], out + p.output * y.strides[4]);
            }
          }
        }
      }
    }
  }

 private:
  struct Pair {
    long input, tap, output;
  };

  /// Each tap and output position along an axis whose input is not padding.
  std::vector<Pair> pairs(int axis) const {
    std::vector<Pair> found;
    for (long tap = 0; tap < w.dims[2 + axis]; ++tap) {
      for (long output = 0; output < y.dims[2 + axis]; ++output) {
        const long input = output * stride[axis] - padding[axis] + tap * dilation[axis];
        if (input >= 0 && input < x.dims[2 + axis]) found.push_back({input, tap, output});
      }
    }
    return found;
  }
};

}  // namespace mcdrop::emulator
