#pragma once

// The operations of the CPU back end. Each picks the kernel for its shapes.

#include "mcdrop/backend/cpu/block_convolution.hpp"
#include "mcdrop/backend/cpu/declaration.hpp"
#include "mcdrop/backend/cpu/flat_values.hpp"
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
#include "mcdrop/backend/host/pool_gradient.hpp"

namespace mcdrop {

namespace cpu {

/// Rearranges a value with no spatial axes so that each feature is one long plane, for sums over the whole batch.
inline Value<float> with_long_planes(const Value<float>& x) {
  return flat::applies(x.shape) ? flat::columns_of<Cpu>(x) : x;
}

}  // namespace cpu

// NOLINTBEGIN(misc-definitions-in-headers): they are inline, or else one unit includes them.

MCDROP_OPERATION void Cpu::sum(std::span<const Value<float>> terms, Out y) {
  cpu::flat::applies(y.shape) ? cpu::flat::sum(terms, y) : cpu::sum(terms, y);
}

MCDROP_OPERATION void Cpu::drop(In x, const DropoutSite& site, const Draws& draws, Out y) {
  cpu::flat::applies(x.shape) ? cpu::flat::drop(x, site, draws, y) : cpu::drop(x, site, draws, y);
}

MCDROP_OPERATION void Cpu::convolve(In x, const Filter<const float>& filter, Out y) {
  if (y.planes() == 0) return;
  const Index inputs = x.shape.channels();
  const cpu::Polyphase line(filter.window, x.shape, y.shape);
  if (cpu::is_small(filter.window, x.shape, y.shape)) {
    cpu::convolve_small(x, filter, y);
  } else if (cpu::winograd::ImageScheme::applies(filter.window, x.shape)) {
    return cpu::winograd::Convolution(cpu::winograd::ImageScheme{}, x, {filter.weight, inputs, filter.bias}, y).run();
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

MCDROP_OPERATION void Cpu::convolve_transposed(In x, const Filter<const float>& filter, Out y) {
  if (y.planes() == 0) return;
  const Index outputs = y.shape.channels();
  const cpu::Polyphase line(filter.window, y.shape, x.shape);
  if (cpu::winograd::ImageScheme::applies(filter.window, y.shape)) {
    return cpu::winograd::Convolution(cpu::winograd::ImageScheme{}, x, {filter.weight, outputs, filter.bias, true}, y)
        .run();
  } else if (cpu::is_thin(filter.window, y.shape, x.shape)) {
    const auto weight = [&](Index output, Index input) { return filter.weight[input * outputs + output]; };
    cpu::mix_planes(cpu::Planes(x), weight, filter.bias, y);
  } else if (cpu::BlockConvolution::applies(filter.window, x.shape, y.shape)) {
    cpu::BlockConvolution(x, filter, y).run();
  } else if (line.applies() && y.planes() == outputs && !filter.bias) {
    line.input_gradient(x, filter.weight, cpu::borrowed_output(y.shape, y.data()));
  } else {
    cpu::convolve_transposed_general(x, filter, y);
  }
  if (y.statistics) measure(y.value(), *y.statistics);
}

MCDROP_OPERATION void Cpu::convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
  const cpu::Polyphase line(gradient.window, x.shape, dy.shape);
  if (cpu::winograd::ImageScheme::applies(gradient.window, x.shape)) {
    cpu::winograd::kernel_gradient(cpu::winograd::ImageScheme{}, x, dy, gradient.weight);
  } else if (line.applies()) {
    line.weight_gradient(x, dy, gradient.weight);
  } else {
    cpu::onednn::solve({Direction::backward_filter, x.shape, dy.shape, gradient.window},
                       {cpu::dense_input(x, x.shape.channels()), gradient.weight, dy.data()});
  }
  if (!gradient.bias) return;
  cpu::total_channels(cpu::with_long_planes(dy), 1, [&](Index, Index channel, const cpu::Totals& totals) {
    gradient.bias[channel] = static_cast<float>(totals.sum);
  });
}

MCDROP_OPERATION void Cpu::measure(In x, const Statistics<float>& statistics) {
  cpu::measure(cpu::with_long_planes(x), statistics);
}

MCDROP_OPERATION void Cpu::norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx,
                                         float* weight, float* bias) {
  const auto kernel = cpu::flat::applies(x.shape) ? cpu::flat::norm_gradient : cpu::norm_gradient;
  kernel(x, norm, own_statistics, dy, dx, weight, bias);
}

MCDROP_OPERATION void Cpu::relu_gradient(In x, float slope, In dy, Out dx) {
  cpu::flat::applies(x.shape) ? cpu::flat::relu_gradient(x, slope, dy, dx) : cpu::relu_gradient(x, slope, dy, dx);
}

MCDROP_OPERATION void Cpu::pool(In x, const Pooling& pooling, Out y) { cpu::pool(x, pooling, y); }

MCDROP_OPERATION void Cpu::pool_gradient(In x, const Pooling& pooling, In dy, Out dx) {
  cpu::has_pool_gradient(pooling.window) ? cpu::pool_gradient(x, pooling, dy, dx)
                                         : host::pool_gradient(x, pooling, dy, dx);
}

MCDROP_OPERATION void Cpu::resize(In x, Interpolation method, Out y) { cpu::resize(x, method, y); }

MCDROP_OPERATION void Cpu::resize_gradient(In dy, Interpolation method, Out dx) {
  cpu::resize_gradient(dy, method, dx);
}

MCDROP_OPERATION void Cpu::average(In x, float* result) {
  const Index count = x.shape.size();
  cpu::total_channels(cpu::borrowed_output({1, 1, count}, x.data()).value(), 1,
                      [&](Index, Index, const cpu::Totals& totals) {
                        *result = static_cast<float>(totals.sum / static_cast<double>(count));
                      });
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace mcdrop
