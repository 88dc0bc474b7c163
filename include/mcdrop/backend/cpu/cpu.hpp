#pragma once

#include <functional>
#include <span>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/backend/cpu/features.hpp"
#include "mcdrop/backend/cpu/general_convolution.hpp"
#include "mcdrop/backend/cpu/pointwise.hpp"
#include "mcdrop/backend/cpu/polyphase.hpp"
#include "mcdrop/backend/cpu/pooling.hpp"
#include "mcdrop/backend/cpu/resize.hpp"
#include "mcdrop/backend/cpu/small_convolution.hpp"
#include "mcdrop/backend/cpu/statistics.hpp"
#include "mcdrop/backend/cpu/thin_convolution.hpp"
#include "mcdrop/backend/cpu/winograd/convolution.hpp"
#include "mcdrop/backend/cpu/winograd/image.hpp"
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

  static void sum(std::span<const Value<float>> terms, Out y) {
    cpu::features::applies(y.shape) ? cpu::features::sum(terms, y) : cpu::sum(terms, y);
  }

  static void drop(In x, const DropoutSite& site, const Draws& draws, Out y) {
    cpu::features::applies(x.shape) ? cpu::features::drop(x, site, draws, y) : cpu::drop(x, site, draws, y);
  }

  static void convolve(In x, const Filter<const float>& filter, Out y) {
    if (y.planes() == 0) return;
    const Index inputs = x.shape.channels();
    const cpu::Polyphase line(filter.window, x.shape, y.shape);
    if (cpu::is_small(filter.window, x.shape, y.shape)) {
      cpu::convolve_small(x, filter, y);
    } else if (ImageScheme::applies(filter.window, x.shape)) {
      return cpu::winograd::Convolution(ImageScheme{}, x, {filter.weight, inputs, filter.bias}, y).run();
    } else if (cpu::is_thin(filter.window, x.shape, y.shape)) {
      const auto weight = [&](Index output, Index input) { return filter.weight[output * inputs + input]; };
      cpu::mix_planes(cpu::Planes(x), weight, filter.bias, y);
    } else if (line.applies()) {
      return line.convolve(x, filter, y);
    } else {
      cpu::convolve_general(x, filter, y);
    }
    if (y.statistics) measure(y.value(), *y.statistics);
  }

  static void convolve_input_gradient(In dy, const Filter<const float>& filter, Out dx) {
    const Index inputs = dx.shape.channels();
    const cpu::Polyphase line(filter.window, dx.shape, dy.shape);
    if (ImageScheme::applies(filter.window, dx.shape)) {
      cpu::winograd::Convolution(ImageScheme{}, dy, {filter.weight, inputs, nullptr, true}, dx).run();
    } else if (cpu::is_thin(filter.window, dx.shape, dy.shape)) {
      const auto weight = [&](Index input, Index output) { return filter.weight[output * inputs + input]; };
      cpu::mix_planes(cpu::Planes(dy), weight, nullptr, dx);
    } else if (line.applies()) {
      line.input_gradient(dy, filter.weight, dx);
    } else {
      cpu::onednn::solve({cpu::onednn::Solve::input_gradient, dx.shape, dy.shape, filter.window},
                         {dx.data(), filter.weight, dy.data()});
    }
  }

  static void convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
    const cpu::Polyphase line(gradient.window, x.shape, dy.shape);
    if (ImageScheme::applies(gradient.window, x.shape)) {
      cpu::winograd::kernel_gradient(ImageScheme{}, x, dy, gradient.weight);
    } else if (line.applies()) {
      line.weight_gradient(x, dy, gradient.weight);
    } else {
      cpu::onednn::solve({cpu::onednn::Solve::weight_gradient, x.shape, dy.shape, gradient.window},
                         {cpu::dense_input(x, x.shape.channels()), gradient.weight, dy.data()});
    }
    if (!gradient.bias) return;
    cpu::total_channels(with_long_planes(dy), 1, [&](Index, Index channel, const cpu::Totals& totals) {
      gradient.bias[channel] = static_cast<float>(totals.sum);
    });
  }

  static void measure(In x, const Statistics<float>& statistics) { cpu::measure(with_long_planes(x), statistics); }

  static void norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx, float* weight,
                            float* bias) {
    const auto kernel = cpu::features::applies(x.shape) ? cpu::features::norm_gradient : cpu::norm_gradient;
    kernel(x, norm, own_statistics, dy, dx, weight, bias);
  }

  static void relu_gradient(In x, float slope, In dy, Out dx) {
    cpu::features::applies(x.shape) ? cpu::features::relu_gradient(x, slope, dy, dx)
                                    : cpu::relu_gradient(x, slope, dy, dx);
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

  static void average(In x, float* result) {
    const Index count = x.shape.size();
    cpu::total_channels(cpu::borrowed_output({1, 1, count}, x.data()).value(), 1,
                        [&](Index, Index, const cpu::Totals& totals) {
                          *result = static_cast<float>(totals.sum / static_cast<double>(count));
                        });
  }

 private:
  using ImageScheme = cpu::winograd::ImageScheme;

  /// For sums over the whole batch.
  static Value<float> with_long_planes(In x) {
    return cpu::features::applies(x.shape) ? cpu::features::columns_of<Cpu>(x) : x;
  }
};

}  // namespace mcdrop
