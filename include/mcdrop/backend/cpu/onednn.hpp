#pragma once

// Dense convolutions and their gradients on oneDNN 2.6 or 3.x, between plain arrays.

#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/backend/dense_convolution.hpp"

namespace mcdrop::cpu::onednn {

/// x, the weight and y, or their gradients. Only the one that is solved for is written.
using Arrays = std::array<const float*, 3>;

namespace detail {

using dnnl::memory;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// A primitive gets its scratchpad from us, so that it belongs to no thread.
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

/// One primitive in the layouts that it likes best, with the reorders from and to ours.
class Convolution {
 public:
  explicit Convolution(const DenseConvolution& problem) {
    const auto spatial = [&](const Extent& extent) {
      return memory::dims(extent.end() - problem.x.spatial_rank(), extent.end());
    };
    const auto all = [](const Shape& shape) { return memory::dims(shape.dims().begin(), shape.dims().end()); };
    const auto any = [](const memory::dims& dims) {
      return memory::desc(dims, memory::data_type::f32, memory::format_tag::any);
    };
    const auto x = all(problem.x), y = all(problem.y);
    const auto weight = all(problem.x.with_batch(problem.y.channels()).with_extent(problem.window.kernel));
    const auto padding = spatial(problem.window.padding);
    const std::tuple geometry{dnnl::algorithm::convolution_direct, any(x),  any(weight), any(y),
                              spatial(problem.window.stride),      padding, padding};
    const auto forward =
        describe<dnnl::convolution_forward>(std::tuple_cat(std::tuple{dnnl::prop_kind::forward_training}, geometry));

    if (problem.direction == Direction::forward) {
      prepare(forward, {x, weight, y}, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}, 2);
    } else if (problem.direction == Direction::backward_data) {
      prepare(describe<dnnl::convolution_backward_data>(geometry, forward), {x, weight, y},
              {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST}, 0);
    } else {
      prepare(describe<dnnl::convolution_backward_weights>(geometry, forward), {x, weight, y},
              {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}, 1);
    }
  }

  void operator()(const Arrays& arrays) {
    float* next = scratch<Convolution>(floats_);
    for (auto& [argument, buffer] : arguments_) {
      buffer.set_data_handle(next);
      next += floats_in(buffer.get_desc());
    }
    for (std::size_t i = 0; i < 3; ++i) {
      ours_[i].set_data_handle(const_cast<float*>(arrays[i]));
      if (i != result_) reorders_[i].execute(stream_, ours_[i], theirs_[i]);
    }
    primitive_.execute(stream_, arguments_);
    reorders_[result_].execute(stream_, theirs_[result_], ours_[result_]);
    stream_.wait();
  }

 private:
  static Index floats_in(const memory::desc& layout) { return round_up(static_cast<Index>(layout.get_size()), 64) / 4; }

  void prepare(const dnnl::primitive_desc& description, const std::array<memory::dims, 3>& dims,
               const std::array<int, 3>& names, std::size_t result) {
    const auto add = [&](int name, const memory::desc& layout) {
      floats_ += floats_in(layout);
      return arguments_[name] = memory(layout, engine(), nullptr);
    };
    primitive_ = dnnl::primitive(description);
    result_ = result;
    add(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc());
    for (std::size_t i = 0; i < 3; ++i) {
      ours_[i] = memory(row_major(dims[i]), engine(), nullptr);
      theirs_[i] = add(names[i], description.query_md(dnnl::query::exec_arg_md, names[i]));
      reorders_[i] = i == result ? dnnl::reorder(theirs_[i], ours_[i]) : dnnl::reorder(ours_[i], theirs_[i]);
    }
  }

  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_;
  std::unordered_map<int, memory> arguments_;
  std::array<memory, 3> ours_, theirs_;
  std::array<dnnl::reorder, 3> reorders_;
  std::size_t result_ = 0;
  Index floats_ = 0;
};

/// Making a primitive takes milliseconds, so each thread keeps those that it has made.
inline Convolution& cached(const DenseConvolution& problem) {
  constexpr std::size_t most = 1024;
  thread_local std::map<std::pair<DenseConvolution, int>, Convolution> cache;
  if (cache.size() >= most) cache.clear();
  return cache.try_emplace({problem, threads()}, problem).first->second;
}

/// A linear layer is one matrix product: y = x w', dx = dy w, or dw = dy' x.
inline void multiply(const DenseConvolution& problem, const Arrays& arrays) {
  const Index rows = problem.x.batch(), in = problem.x.channels(), out = problem.y.channels();
  const auto [x, w, y] = arrays;
  const auto product = [](char flip_a, char flip_b, const Extent& size, const float* a, Index lda, const float* b,
                          Index ldb, const float* c) {
    const auto status =
        dnnl_sgemm(flip_a, flip_b, size[0], size[1], size[2], 1, a, lda, b, ldb, 0, const_cast<float*>(c), size[1]);
    dnnl::error::wrap_c_api(status, "could not multiply matrices");
  };
  if (problem.direction == Direction::forward) product('N', 'T', {rows, out, in}, x, in, w, in, y);
  if (problem.direction == Direction::backward_data) product('N', 'N', {rows, in, out}, y, out, w, in, x);
  if (problem.direction == Direction::backward_filter) product('T', 'N', {out, in, rows}, y, out, x, in, w);
}

}  // namespace detail

inline void solve(const DenseConvolution& problem, const Arrays& arrays) try {
  // Inside a caller's own OpenMP region there is one thread, and oneDNN must plan for that.
  const ThreadLimit limit(omp_in_parallel() ? 1 : 0);
  problem.x.spatial_rank() == 0 ? detail::multiply(problem, arrays) : detail::cached(problem)(arrays);
} catch (const dnnl::error& error) {
  fail<Error>("oneDNN: ", error.what(), ", for a convolution from shape ", problem.x, " to ", problem.y);
}

}  // namespace mcdrop::cpu::onednn
