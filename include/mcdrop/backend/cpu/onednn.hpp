#pragma once

// What is left to oneDNN 2.6 or 3.x: matrix products, and the filter gradients that no Winograd scheme takes.
//
// Every call gets one thread, and we spread the calls. oneDNN divides its work by the number of threads that OpenMP
// promises, and is wrong, or hangs, if it then gets fewer.

#include <algorithm>
#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/backend/dense_convolution.hpp"
#include "mcdrop/backend/value.hpp"

namespace mcdrop::cpu::onednn {
namespace detail {

using dnnl::memory;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// We supply each primitive's scratchpad. oneDNN's own would tie the primitive to the thread that made it.
inline dnnl::primitive_attr attributes() {
  dnnl::primitive_attr result;
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return result;
}

template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc describe(const std::tuple<Arguments...>& arguments, const Hint&... hint) {
  return std::apply(
      [&](const auto&... each) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine(), each..., hint..., attributes()};
#else
        return {typename Primitive::desc(each...), attributes(), engine(), hint...};
#endif
      },
      arguments);
}

inline memory::desc row_major(const memory::dims& dims) {
  memory::dims strides(dims.size(), 1);
  for (std::size_t axis = dims.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * dims[axis];
  return {dims, memory::data_type::f32, strides};
}

/// A oneDNN primitive for a filter's gradient in its preferred layouts, with reorders from and to row-major arrays.
class FilterGradient {
 public:
  explicit FilterGradient(const DenseConvolution& problem) {
    const Window& window = problem.window;
    const auto spatial = [&](const Extent& extent, Index less = 0) {
      memory::dims dims(extent.end() - problem.x.spatial_rank(), extent.end());
      for (auto& dim : dims) dim -= less;
      return dims;
    };
    const auto all = [](const Shape& shape) { return memory::dims(shape.dims().begin(), shape.dims().end()); };
    const auto any = [](const memory::dims& dims) {
      return memory::desc(dims, memory::data_type::f32, memory::format_tag::any);
    };
    const auto x = all(problem.x), y = all(problem.y);
    auto weight = spatial(window.kernel);
    weight.insert(weight.begin(), {y[1] / window.groups, x[1] / window.groups});
    if (window.groups > 1) weight.insert(weight.begin(), window.groups);
    const std::tuple geometry{dnnl::algorithm::convolution_direct,
                              any(x),
                              any(weight),
                              any(y),
                              spatial(window.stride),
                              spatial(window.dilation, 1),
                              spatial(window.padding),
                              spatial(window.padding)};
    const auto forward =
        describe<dnnl::convolution_forward>(std::tuple_cat(std::tuple{dnnl::prop_kind::forward_training}, geometry));
    const auto description = describe<dnnl::convolution_backward_weights>(geometry, forward);

    const auto add = [&](int name, const memory::desc& layout) {
      floats_ += floats_in(layout);
      return arguments_[name] = memory(layout, engine(), nullptr);
    };
    primitive_ = dnnl::primitive(description);
    add(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc());
    const std::array dims{x, y, weight};
    const std::array names{DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS};
    for (std::size_t i = 0; i < 3; ++i) {
      ours_[i] = memory(row_major(dims[i]), engine(), nullptr);
      theirs_[i] = add(names[i], description.query_md(dnnl::query::exec_arg_md, names[i]));
      reorders_[i] = i == result ? dnnl::reorder(theirs_[i], ours_[i]) : dnnl::reorder(ours_[i], theirs_[i]);
    }
  }

  /// The arrays are x, the gradient of y, and the gradient of the weight, which is written.
  void operator()(const std::array<const float*, 3>& arrays) {
    float* next = scratch<FilterGradient>(floats_);
    for (auto& [argument, buffer] : arguments_) {
      buffer.set_data_handle(next);
      next += floats_in(buffer.get_desc());
    }
    for (std::size_t i = 0; i < 3; ++i) {
      ours_[i].set_data_handle(const_cast<float*>(arrays[i]));
      if (i != result) reorders_[i].execute(stream_, ours_[i], theirs_[i]);
    }
    primitive_.execute(stream_, arguments_);
    reorders_[result].execute(stream_, theirs_[result], ours_[result]);
    stream_.wait();
  }

 private:
  static constexpr std::size_t result = 2;

  static Index floats_in(const memory::desc& layout) { return round_up(static_cast<Index>(layout.get_size()), 64) / 4; }

  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_;
  std::unordered_map<int, memory> arguments_;
  std::array<memory, 3> ours_, theirs_;
  std::array<dnnl::reorder, 3> reorders_;
  Index floats_ = 0;
};

/// Making a primitive takes milliseconds, so each thread keeps those that it has made.
inline FilterGradient& cached(const DenseConvolution& problem) {
  constexpr std::size_t most = 1024;
  thread_local std::map<DenseConvolution, FilterGradient> cache;
  if (cache.size() >= most) cache.clear();
  return cache.try_emplace(problem, problem).first->second;
}

}  // namespace detail

/// Each thread takes some of the examples, and their gradients are then added up.
inline void filter_gradient(const Value<float>& x, const Value<float>& dy, const Filter<float>& gradient) try {
  const Window& window = gradient.window;
  const Index size = dy.shape.channels() * (x.shape.channels() / window.groups) * volume(window.kernel);
  const int parts = parts_for(x.shape.batch(), x.shape.example_size() + dy.shape.example_size());
  float* others = scratch<struct OtherGradients>((parts - 1) * size);
  run_parts(parts, x.shape.batch(), [&](int part, Index begin, Index end) {
    const ThreadLimit alone(1);
    detail::cached({Direction::backward_filter, x.shape.with_batch(end - begin), dy.shape.with_batch(end - begin),
                    window})({x.data() + begin * x.shape.example_size(), dy.data() + begin * dy.shape.example_size(),
                              part == 0 ? gradient.weight : others + (part - 1) * size});
  });
  for (Index part = 1; part < parts; ++part) {
    std::transform(gradient.weight, gradient.weight + size, others + (part - 1) * size, gradient.weight, std::plus());
  }
} catch (const dnnl::error& error) {
  fail<Error>("oneDNN: ", error.what(), ", for a convolution from shape ", x.shape, " to ", dy.shape);
}

/// Each product is cut into blocks along its longer side. The blocks do not depend on the number of threads, so neither
/// does the result.
inline void multiply(const MatrixProducts& p, const float* left, const float* right, float* result) {
  constexpr Index block = 256;
  const bool by_rows = p.rows >= p.columns;
  const Index length = std::max(p.rows, p.columns), blocks = divide_up(length, block), items = p.count * blocks;
  const Index cost = std::min(length, block) * std::min(p.rows, p.columns) * p.inner / 16;
  run_parts(parts_for(items, cost), items, [&](int, Index begin, Index end) {
    const ThreadLimit alone(1);
    for (Index item = begin; item < end; ++item) {
      const Index n = item / blocks, first = item % blocks * block, count = std::min(block, length - first);
      const Index row = by_rows ? first : 0, column = by_rows ? 0 : first;
      const float* a = left + n * p.rows * p.inner + row * (p.left_transposed ? 1 : p.inner);
      const float* b = right + n * p.inner * p.columns + column * (p.right_transposed ? p.inner : 1);
      const auto status = dnnl_sgemm(p.left_transposed ? 'T' : 'N', p.right_transposed ? 'T' : 'N',
                                     by_rows ? count : p.rows, by_rows ? p.columns : count, p.inner, 1, a,
                                     p.left_transposed ? p.rows : p.inner, b, p.right_transposed ? p.inner : p.columns,
                                     0, result + (n * p.rows + row) * p.columns + column, p.columns);
      if (status != dnnl_success)
        fail<Error>("oneDNN: could not multiply matrices of ", p.rows, " x ", p.inner, " by ", p.columns);
    }
  });
}

}  // namespace mcdrop::cpu::onednn
