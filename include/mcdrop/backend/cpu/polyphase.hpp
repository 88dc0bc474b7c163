#pragma once

// 1-D convolutions on Winograd's line scheme. One with stride s is a shorter one with stride 1 over s times the
// channels: phase p of a channel holds its samples p, s + p, 2s + p, ...

#include <algorithm>

#include "mcdrop/backend/cpu/winograd/convolution.hpp"
#include "mcdrop/backend/cpu/winograd/kernel_gradient.hpp"
#include "mcdrop/backend/cpu/winograd/line.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

class Polyphase {
 public:
  Polyphase(const Window& window, const Shape& x, const Shape& y)
      : x_(x),
        y_(y),
        basic_(window.is_basic()),
        kernel_(window.kernel[2]),
        stride_(window.stride[2]),
        padding_(window.padding[2]) {}

  /// Each phase must be as long as the output, as it is where the kernel is centred.
  bool applies() const {
    return basic_ && x_.spatial_rank() == 1 && padding_ < kernel_ && y_[2] == divide_up(x_[2], stride_) &&
           winograd::LineScheme::fits(before_, after_);
  }

  void convolve(const Value<float>& x, const Filter<const float>& filter, const Output<float>& y) const {
    winograd::Convolution(scheme(), split(x), {split_weight(filter.weight), phased().channels(), filter.bias}, y).run();
  }

  void input_gradient(const Value<float>& dy, const float* weight, const Output<float>& dx) const {
    const auto phases = stride_ == 1 ? dx : borrowed_output(phased(), scratch<Polyphase>(phased().size()));
    winograd::Convolution(scheme().reversed(), dy, {split_weight(weight), phased().channels(), nullptr, true}, phases)
        .run();
    if (stride_ > 1) join(phases, dx);
  }

  void weight_gradient(const Value<float>& x, const Value<float>& dy, float* weight) const {
    float* phases = stride_ == 1 ? weight : weight_scratch();
    winograd::kernel_gradient(scheme(), split(x), dy, phases);
    if (stride_ > 1) for_each_tap([&](Index whole, Index part) { weight[whole] = phases[part]; });
  }

 private:
  winograd::LineScheme scheme() const { return {before_, after_}; }
  Shape phased() const { return y_.with_channels(x_.channels() * phases_); }
  Index weight_size() const { return y_.channels() * phased().channels() * scheme().taps(); }
  float* weight_scratch() const { return scratch<struct PhasedWeight>(weight_size()); }

  /// visit(index in the weight, index in the phases' weight)
  template <class Visit>
  void for_each_tap(Visit visit) const {
    const Index taps = scheme().taps(), pairs = y_.channels() * x_.channels();
    for (Index tap = 0; tap < kernel_; ++tap) {
      const Index offset = tap - padding_ + before_ * stride_, part = offset % stride_ * taps + offset / stride_;
      for (Index pair = 0; pair < pairs; ++pair) visit(pair * kernel_ + tap, pair * phases_ * taps + part);
    }
  }

  const float* split_weight(const float* weight) const {
    if (stride_ == 1 || kernel_ == 1) return weight;
    float* phases = weight_scratch();
    std::fill_n(phases, weight_size(), 0.0F);
    for_each_tap([&](Index whole, Index part) { phases[part] = weight[whole]; });
    return phases;
  }

  Value<float> split(const Value<float>& x) const {
    if (stride_ == 1) return x;
    const Planes planes(x);
    Output<float> result{phased(), {}, borrowed(scratch<Polyphase>(phased().size()))};
    for (Index i = 0; i < planes.count() * phases_; ++i) {
      result.channels.push_back(planes.channels()[i / phases_] * phases_ + i % phases_);
    }
    for_each_plane(planes, [&, size = x_[2], length = y_[2]]<int W>(Index n, Index k) MCDROP_INLINE {
      const auto plane = planes(n, k);
      float* to = result.plane(n, k * phases_);
      if (stride_ == 2) {
        const Reader<W> in(plane);
        for_each_vector<W>(length, [&](Index i, Index lanes) MCDROP_INLINE {
          const auto [even, odd] = unzip(in(2 * i), in(2 * i + W));
          even.store(to + i, lanes);
          if (phases_ == 2) odd.first(size / 2 - i).store(to + length + i, lanes);
        });
        return;
      }
      for (Index phase = 0; phase < phases_; ++phase) {
        for (Index i = 0, at = phase; i < length; ++i, at += stride_) *to++ = at < size ? plane[at] : 0;
      }
    });
    return result.value();
  }

  void join(const Output<float>& phases, const Output<float>& x) const {
    for_each_plane(x_.batch(), x_.channels(), x_[2],
                   [&, size = x_[2], length = y_[2]]<int W>(Index n, Index c) MCDROP_INLINE {
                     const float* from = phases.plane(n, c * phases_);
                     float* to = x.plane(n, c);
                     if (stride_ == 2) {
                       for (Index i = 0; i < length; i += W) {
                         const auto odd = phases_ == 2 ? Floats<W>::load(from + length + i) : Floats<W>();
                         store_pair(zip(Floats<W>::load(from + i), odd), to + 2 * i, size - 2 * i);
                       }
                       return;
                     }
                     for (Index phase = 0; phase < stride_; ++phase) {
                       for (Index i = 0, at = phase; at < size; ++i, at += stride_)
                         to[at] = phase < phases_ ? from[phase * length + i] : 0;
                     }
                   });
  }

  Shape x_, y_;
  bool basic_;
  Index kernel_, stride_, padding_;
  Index phases_ = kernel_ == 1 ? 1 : stride_;  // A kernel of one tap reads only phase 0.
  Index before_ = divide_up(padding_, stride_), after_ = (kernel_ - 1 - padding_) / stride_;
};

}  // namespace mcdrop::cpu
