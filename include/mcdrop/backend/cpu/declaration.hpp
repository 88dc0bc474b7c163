#pragma once

#include <span>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/backend/cpu/dispatch.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/core/prebuilt.hpp"

namespace mcdrop {

/// The fast back end, for float.
struct Cpu {
  using Memory = Host;
  using ThreadLimit = cpu::ThreadLimit;
  using In = const Value<float>&;
  using Out = const Output<float>&;

  static constexpr bool optimised = true, reads_blank_channels = true;

  static Precision precision() { return Precision::fp32; }
  static Index filling_elements() { return 0; }

  /// A batch is kept small enough to stay in cache. When channels are skipped it is larger, so that more examples share
  /// the work of gathering each pass's weights.
  static Index batch_elements(bool skipping) { return Index{1} << (skipping ? 23 : 17); }

  static constexpr auto& threads = cpu::threads;
  static constexpr auto& run_workers = cpu::run_workers;

  static bool rounds(const Window& window, const Shape& x, const Shape& y);

  static void sum(std::span<const Value<float>> terms, Out y);
  static void drop(In x, const DropoutSite& site, const Draws& draws, Out y);
  static void convolve(In x, const Filter<const float>& filter, Out y);
  static void convolve_transposed(In x, const Filter<const float>& filter, Out y);
  static constexpr Index max_mixed_outputs = 8;
  static void mix_moments(In x, const Filter<const float>& filter, float odds, Out y);
  static void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient);
  static void measure(In x, const Statistics<float>& statistics);
  static void norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx, float* weight,
                            float* bias);
  static void relu_gradient(In x, float slope, In dy, Out dx);
  static void pool(In x, const Pooling& pooling, Out y);
  static void pool_gradient(In x, const Pooling& pooling, In dy, Out dx);
  static void resample(In x, const Resampling& maps, Out y);
  static void activate(In x, const elementwise::Unary& f, Out y);
  static void combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, Out y);
  static void multiply(const MatrixProducts& products, const float* left, const float* right, float* result);
  static void average(In x, float* result);
  static void softmax_rows(const Shape& rows, SoftmaxForm form, const float* x, float* y);
  static void normalise_rows(const Shape& rows, float epsilon, const float* x, const float* weight, const float* bias,
                             float* y);
  static void multiply_rows(const RowProduct<float>& product);
  static bool rounds_rows(Index inputs, Index outputs);
  static void multiply_deviations(const RowProduct<float>& product, const Deviation<float>& deviation);
  static void add_rows(const RowSum<float>& sum, float* y);
  static void attend(const RowAttention<float>& attention, float* y);
  static void recur(const RowStep<float>& step);

  template <class F, class... Elements>
  static void apply(Index count, F f, Elements*... arrays) {
    cpu::run_parts(cpu::parts_for(count, 1), count, [&](int, Index begin, Index end) {
      cpu::vectorised([=]<int>() MCDROP_INLINE {
        for (Index i = begin; i < end; ++i) f(arrays[i]...);
      });
    });
  }
};

}  // namespace mcdrop
