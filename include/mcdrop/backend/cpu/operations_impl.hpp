#pragma once

// The operations of the CPU back end. Each picks the kernel for its shapes.

#include <numeric>
#include <vector>

#include "mcdrop/backend/cpu/declaration.hpp"
#include "mcdrop/backend/cpu/direct/convolution.hpp"
#include "mcdrop/backend/cpu/flat_values.hpp"
#include "mcdrop/backend/cpu/functions.hpp"
#include "mcdrop/backend/cpu/onednn.hpp"
#include "mcdrop/backend/cpu/pointwise.hpp"
#include "mcdrop/backend/cpu/polyphase.hpp"
#include "mcdrop/backend/cpu/pooling.hpp"
#include "mcdrop/backend/cpu/resample.hpp"
#include "mcdrop/backend/cpu/rows/attention.hpp"
#include "mcdrop/backend/cpu/rows/deviations.hpp"
#include "mcdrop/backend/cpu/rows/norms.hpp"
#include "mcdrop/backend/cpu/rows/product.hpp"
#include "mcdrop/backend/cpu/rows/recurrent.hpp"
#include "mcdrop/backend/cpu/small_convolution.hpp"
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

/// x itself if it is plain, and otherwise a plain copy that stays valid until this thread's next call.
inline Value<float> plain(const Value<float>& x) {
  if (x.is_plain()) return x;
  const auto copy = borrowed_output(x.shape, scratch<struct PlainCopy>(x.shape.size()));
  Cpu::sum(std::span(&x, 1), copy);
  return copy.value();
}

/// Which summaries of its output a kernel computed while writing it.
enum class Noted { nothing, statistics, each_plane };

/// Computes the statistics and ranges that y requests, unless the kernel already has.
inline void complete_summary(const Output<float>& y, Noted noted) {
  const bool has_statistics =
      noted == Noted::statistics || (noted == Noted::each_plane && Summary::has_own_statistics(y));
  if (y.statistics && !has_statistics) Cpu::measure(y.value(), *y.statistics);
  if (!y.ranges || noted == Noted::each_plane) return;
  const Output<float> ranges_only{y.shape, y.channels, y.buffer, {}, y.ranges};
  for_each_plane(y.shape.batch(), y.planes(), y.shape.plane_size(),
                 [&]<int>(Index n, Index k) { summarise_plane(ranges_only, n, k); });
}

/// A linear layer, or its transpose, as one matrix product. Dropped features are computed too, and then left out.
inline void multiply_features(const Value<float>& x, const Filter<const float>& filter, bool transposed,
                              const Output<float>& y) {
  const Index outputs = y.shape.channels();
  float* all = y.planes() == outputs ? y.data() : scratch<struct AllFeatures>(y.shape.size());
  onednn::multiply({1, x.shape.batch(), x.shape.channels(), outputs, false, !transposed}, plain(x).data(),
                   filter.weight, all);
  if (filter.bias) {
    combine({elementwise::Binary::add}, {all, {outputs, 1}}, {filter.bias, {0, 1}}, borrowed_output(y.shape, all));
  }
  for (Index n = 0; all != y.data() && n < y.shape.batch(); ++n) {
    std::ranges::transform(y.channels, y.plane(n, 0), [&](Index channel) { return all[n * outputs + channel]; });
  }
}

inline Noted convolve(const Value<float>& x, const Filter<const float>& filter, bool transposed,
                      const Output<float>& y) {
  const Window& window = filter.window;
  // Of the untransposed convolution.
  const Shape &input = transposed ? y.shape : x.shape, &output = transposed ? x.shape : y.shape;
  const Polyphase line(window, input, output);
  if (filter.rounded) {
    // Only the direct kernel has an 8-bit form.
  } else if (!transposed && is_small(window, input, output)) {
    convolve_small(unmasked(x), filter, y);
    return Noted::nothing;
  } else if (x.shape.spatial_rank() == 0) {
    multiply_features(x, filter, transposed, y);
    return Noted::nothing;
  } else if (!transposed && is_thin(window, input, output)) {
    convolve_thin(x, filter, std::nullopt, y);
    return Noted::nothing;
  } else if (winograd::ImageScheme::applies(window, input, output)) {
    winograd::Convolution(winograd::ImageScheme(window), unmasked(x),
                          {filter.weight, input.channels(), filter.bias, transposed}, y)
        .run();
    return Noted::statistics;
  } else if (!transposed && line.applies()) {
    line.convolve(unmasked(x), filter, y);
    return Noted::statistics;
  } else if (line.applies() && y.planes() == input.channels() && !filter.bias) {
    line.input_gradient(unmasked(x), filter.weight, borrowed_output(y.shape, y.data()));
    return Noted::nothing;
  }
  direct::Convolution(x, filter, transposed, y).run();
  return Noted::each_plane;
}

}  // namespace cpu

/// The 8-bit kernel takes four inputs at a time and at least two vectors of positions, and its sums have 32 bits.
MCDROP_DEFINITION bool Cpu::rounds(const Window& window, const Shape& x, const Shape& y) {
  const Index products = x.channels() * volume(window.kernel);
  return cpu::multiplies_bytes() && window.groups == 1 && x.channels() >= 2 && products >= 16 && products <= 1 << 16 &&
         std::min(x.plane_size(), y.plane_size()) >= 9 && !cpu::is_thin(window, x, y);
}

MCDROP_DEFINITION void Cpu::sum(std::span<const Value<float>> terms, Out y) {
  const bool flat = cpu::flat::applies(y.shape);
  flat ? cpu::flat::sum(terms, y) : cpu::sum(terms, y);
  cpu::complete_summary(y, flat ? cpu::Noted::nothing : cpu::Noted::each_plane);
}

MCDROP_DEFINITION void Cpu::drop(In x, const DropoutSite& site, const Draws& draws, Out y) {
  const bool flat = cpu::flat::applies(x.shape);
  flat ? cpu::flat::drop(x, site, draws, y) : cpu::drop(x, site, draws, y);
  cpu::complete_summary(y, flat ? cpu::Noted::nothing : cpu::Noted::each_plane);
}

MCDROP_DEFINITION void Cpu::convolve(In x, const Filter<const float>& filter, Out y) {
  if (y.planes() > 0) cpu::complete_summary(y, cpu::convolve(x, filter, false, y));
}

MCDROP_DEFINITION void Cpu::convolve_transposed(In x, const Filter<const float>& filter, Out y) {
  if (y.planes() > 0) cpu::complete_summary(y, cpu::convolve(x, filter, true, y));
}

MCDROP_DEFINITION void Cpu::mix_moments(In x, const Filter<const float>& filter, float odds, Out y) {
  static_assert(max_mixed_outputs <= cpu::max_thin_outputs);
  if (!cpu::flat::applies(x.shape)) return cpu::convolve_thin(x, filter, odds, y);
  const Index inputs = x.shape.channels(), outputs = y.shape.channels() / 2;
  std::vector<Index> rows(x.shape.batch());
  std::iota(rows.begin(), rows.end(), 0);
  const Value<float> plain = cpu::plain(x);
  cpu::multiply_narrow(
      {{inputs, outputs, filter.weight, false, filter.bias}, {plain.data(), inputs}, {y.data(), 2 * outputs}, rows},
      odds);
}

MCDROP_DEFINITION void Cpu::convolve_filter_gradient(In x, In dy, const Filter<float>& gradient) {
  const cpu::Polyphase line(gradient.window, x.shape, dy.shape);
  if (cpu::winograd::ImageScheme::applies(gradient.window, x.shape, dy.shape)) {
    cpu::winograd::kernel_gradient(cpu::winograd::ImageScheme(gradient.window), x, dy, gradient.weight);
  } else if (line.applies()) {
    line.weight_gradient(x, dy, gradient.weight);
  } else if (x.shape.spatial_rank() == 0) {
    multiply({1, dy.shape.channels(), x.shape.batch(), x.shape.channels(), true}, dy.data(), cpu::plain(x).data(),
             gradient.weight);
  } else {
    cpu::onednn::filter_gradient(cpu::plain(x), dy, gradient);
  }
  if (!gradient.bias) return;
  cpu::total_channels(cpu::with_long_planes(dy), 1, [&](Index, Index channel, const cpu::Totals& totals) {
    gradient.bias[channel] = static_cast<float>(totals.sum);
  });
}

MCDROP_DEFINITION void Cpu::measure(In x, const Statistics<float>& statistics) {
  cpu::measure(cpu::with_long_planes(x), statistics);
}

MCDROP_DEFINITION void Cpu::norm_gradient(In x, const Norm<float>& norm, bool own_statistics, In dy, Out dx,
                                          float* weight, float* bias) {
  const auto kernel = cpu::flat::applies(x.shape) ? cpu::flat::norm_gradient : cpu::norm_gradient;
  kernel(x, norm, own_statistics, dy, dx, weight, bias);
}

MCDROP_DEFINITION void Cpu::relu_gradient(In x, float slope, In dy, Out dx) {
  cpu::flat::applies(x.shape) ? cpu::flat::relu_gradient(x, slope, dy, dx) : cpu::relu_gradient(x, slope, dy, dx);
}

MCDROP_DEFINITION void Cpu::activate(In x, const elementwise::Unary& f, Out y) {
  const bool whole = x.is_plain() || (cpu::flat::applies(x.shape) && y.planes() == x.shape.channels());
  whole && !y.ranges ? cpu::activate_array(f, cpu::plain(x).data(), x.shape.size(), y.data()) : cpu::activate(x, f, y);
}

MCDROP_DEFINITION void Cpu::pool(In x, const Pooling& pooling, Out y) { cpu::pool(x, pooling, y); }

MCDROP_DEFINITION void Cpu::pool_gradient(In x, const Pooling& pooling, In dy, Out dx) {
  cpu::has_pool_gradient(pooling.window) ? cpu::pool_gradient(x, pooling, dy, dx)
                                         : host::pool_gradient(x, pooling, dy, dx);
}

MCDROP_DEFINITION void Cpu::resample(In x, const Resampling& maps, Out y) { cpu::resample(x, maps, y); }

MCDROP_DEFINITION void Cpu::combine(elementwise::Binary f, const Strided<float>& a, const Strided<float>& b, Out y) {
  cpu::combine(f, a, b, y);
}

MCDROP_DEFINITION void Cpu::multiply(const MatrixProducts& products, const float* left, const float* right,
                                     float* result) {
  cpu::onednn::multiply(products, left, right, result);
}

MCDROP_DEFINITION void Cpu::average(In x, float* result) {
  const Index count = x.shape.size();
  cpu::total_channels(cpu::borrowed_output({1, 1, count}, x.data()).value(), 1,
                      [&](Index, Index, const cpu::Totals& totals) {
                        *result = static_cast<float>(totals.sum / static_cast<double>(count));
                      });
}

MCDROP_DEFINITION void Cpu::softmax_rows(const Shape& rows, SoftmaxForm form, const float* x, float* y) {
  cpu::softmax_rows(rows, form, x, y);
}

MCDROP_DEFINITION void Cpu::normalise_rows(const Shape& rows, float epsilon, const float* x, const float* weight,
                                           const float* bias, float* y) {
  cpu::normalise_rows(rows, epsilon, x, weight, bias, y);
}

MCDROP_DEFINITION void Cpu::multiply_rows(const RowProduct<float>& product) { cpu::multiply_rows(product); }

/// Rounding an input row costs about as much as computing 100 outputs. The limit on inputs keeps the sums within 32
/// bits.
MCDROP_DEFINITION bool Cpu::rounds_rows(Index inputs, Index outputs) {
  return (cpu::multiplies_bytes() || cpu::multiplies_small_bytes()) && inputs >= 64 && inputs <= 1 << 16 &&
         outputs >= 96;
}

MCDROP_DEFINITION void Cpu::multiply_deviations(const RowProduct<float>& product, const Deviation<float>& deviation) {
  cpu::multiply_deviations(product, deviation);
}

MCDROP_DEFINITION void Cpu::add_rows(const RowSum<float>& sum, float* y) { cpu::add_rows(sum, y); }

MCDROP_DEFINITION void Cpu::attend(const RowAttention<float>& attention, float* y) { cpu::attend(attention, y); }

MCDROP_DEFINITION void Cpu::recur(const RowStep<float>& step) { cpu::recur(step); }

}  // namespace mcdrop
