#pragma once

#include <functional>
#include <span>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/backend/cpu/general_convolution.hpp"
#include "mcdrop/backend/cpu/pointwise.hpp"
#include "mcdrop/backend/cpu/pooling.hpp"
#include "mcdrop/backend/cpu/resize.hpp"
#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/thin_convolution.hpp"
#include "mcdrop/backend/cpu/winograd/convolution.hpp"
#include "mcdrop/backend/cpu/winograd/kernel_gradient.hpp"
#include "mcdrop/backend/reference/reference.hpp"

namespace mcdrop {

/// The fast back end, for float. This picks the kernel for each shape.
struct Cpu {
  using Memory = Host;
  using ThreadLimit = cpu::ThreadLimit;
  using In = const Value<float>&;
  using Out = const Output<float>&;

  static constexpr bool optimised = true;

  static constexpr auto& threads = cpu::threads;
  static constexpr auto& run_workers = cpu::run_workers;
  static constexpr auto& sum = cpu::sum;
  static constexpr auto& drop = cpu::drop;
  static constexpr auto& measure = cpu::measure;
  static constexpr auto& norm_gradient = cpu::norm_gradient;
  static constexpr auto& relu_gradient = cpu::relu_gradient;

  static void convolve(In x, const Filter<const float>& filter, Out y) {
    if (y.planes() == 0) return;
    const Index inputs = x.shape.channels();
    if (cpu::winograd::applies(filter.window, x.shape)) {
      return cpu::winograd::Convolution(x, {filter.weight, 9 * inputs, 9, false}, filter.bias, y).run();
    }
    if (cpu::is_thin(filter.window, x.shape, y.shape)) {
      const auto weight = [&](Index output, Index input) { return filter.weight[output * inputs + input]; };
      cpu::mix_planes(cpu::Planes(x), weight, filter.bias, y);
    } else {
      cpu::convolve_general(x, filter, y);
    }
    if (y.statistics) measure(y.value(), *y.statistics);
  }

  static void convolve_input_gradient(In dy, const Filter<const float>& filter, Out dx) {
    const Index inputs = dx.shape.channels();
    if (cpu::winograd::applies(filter.window, dx.shape)) {
      cpu::winograd::Convolution(dy, {filter.weight, 9, 9 * inputs, true}, nullptr, dx).run();
    } else if (cpu::is_thin(filter.window, dx.shape, dy.shape)) {
      const auto weight = [&](Index input, Index output) { return filter.weight[output * inputs + input]; };
      cpu::mix_planes(cpu::Planes(dy), weight, nullptr, dx);
    } else {
      cpu::onednn::solve({cpu::onednn::Solve::input_gradient, dx.shape, dy.shape, filter.window},
                         {dx.data(), filter.weight, dy.data()});
    }
  }

  static void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
    if (cpu::winograd::applies(gradient.window, x.shape)) {
      cpu::winograd::kernel_gradient(x, dy, gradient.weight);
    } else {
      cpu::onednn::solve({cpu::onednn::Solve::weight_gradient, x.shape, dy.shape, gradient.window},
                         {cpu::dense_input(x, x.shape.channels()), gradient.weight, dy.data()});
    }
    if (!gradient.bias) return;
    cpu::total_channels(dy, 1, [&](Index, Index channel, const cpu::Totals& totals) {
      gradient.bias[channel] = static_cast<float>(totals.sum);
    });
  }

  static void pool(In x, const Pooling& pooling, Out y) {
    cpu::halves(pooling.window, x.shape) ? cpu::halve(x, pooling.reduction, y) : Reference::pool(x, pooling, y);
  }

  static void pool_gradient(In x, const Pooling& pooling, In dy, Out dx) {
    cpu::halves(pooling.window, x.shape) ? cpu::halve_gradient(x, pooling.reduction, dy, dx)
                                         : Reference::pool_gradient(x, pooling, dy, dx);
  }

  static void resize(In x, Interpolation method, Out y) {
    x.shape.spatial_rank() <= 2 ? cpu::resize(x, method, y) : Reference::resize(x, method, y);
  }

  static void resize_gradient(In dy, Interpolation method, Out dx) {
    dy.shape.spatial_rank() <= 2 ? cpu::resize_gradient(dy, method, dx) : Reference::resize_gradient(dy, method, dx);
  }

  template <class F, class... Elements>
  static void apply(Index count, F f, Elements*... arrays) {
    cpu::apply(count, f, arrays...);
  }

  static void average(In x, float* result) { Reference::average(x, result); }
};

}  // namespace mcdrop
