#pragma once

// Packing a band of the input. A packed sample is a word of 32 bits: one channel's float, or a byte of each of four.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "mcdrop/backend/cpu/direct/layout.hpp"
#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/cpu/summary.hpp"

namespace mcdrop::cpu::direct {

/// One example's input in 8 bits: x is step * (byte - zero). The bytes span the input's range, so none is clipped.
struct InputScale {
  float step = 1e-30F, zero = 0;  // An input of zeros keeps this least step.

  InputScale(const Value<float>& x, const Planes& planes, Index example) {
    float low = 0, high = 0;
    for (Index k = 0; const auto& source : x.sources) {
      for (const auto& live : source.live) {
        const auto plane = planes(example, k++);
        Summary stored;
        if (live.plane == Source<float>::blank) {
          stored.low = stored.high = 0;
        } else if (source.ranges) {
          const float* range = source.ranges.get() + 2 * (example * source.planes + live.plane);
          stored.low = range[0], stored.high = range[1];
        } else {
          stored.add(plane.data, x.shape.plane_size(), false, true);
        }
        // The pending steps are linear on either side of 0, so their extremes lie at the ends or at 0.
        for (const float end : {plane.pending(stored.low), plane.pending(stored.high)}) {
          low = std::min(low, end), high = std::max(high, end);
        }
      }
    }
    step = std::max(step, (high - low) / 254);  // One step is spare, so that 0 can be a whole number.
    zero = std::isfinite(step) ? std::ceil(-low / step) : 0;
  }

  /// Four bytes that stand for 0.
  float zero_word() const { return std::bit_cast<float>(static_cast<std::uint32_t>(zero) * 0x01010101U); }
};

/// Packs the planes of one band of one example.
class Packer {
 public:
  Packer(const Layout& layout, const Layout::Band& band, const MaskedPlanes& x, Index example, const InputScale* scale)
      : layout_(layout), band_(band), x_(x), example_(example), scale_(scale) {
    const Axis& outer = layout.axes[layout.banded];
    const auto [least, greatest] = std::ranges::minmax(outer.origins);
    const Index first = band.first[layout.banded], last = first + band.count[layout.banded] - 1 + outer.reach;
    Extent begin{}, end{layout.axes[0].inputs, layout.axes[1].inputs, layout.axes[2].inputs};
    begin[layout.banded] = std::clamp<Index>(least + first * outer.input_step, 0, outer.inputs);
    end[layout.banded] = std::clamp<Index>(greatest + last * outer.input_step + 1, begin[layout.banded], outer.inputs);
    start_ = (begin[0] * layout.axes[1].inputs + begin[1]) * layout.axes[2].inputs + begin[2];
    length_ = end[2] - begin[2];
    for (Index z = begin[0]; z < end[0]; ++z) {
      const Index slice = place(0, z);
      for (Index y = begin[1]; y < end[1]; ++y)
        rows_.push_back(slice < 0 || place(1, y) < 0 ? -1 : slice + place(1, y));
    }
    const Axis& along = layout.axes[2];
    for (Index phase = 0; phase < std::ssize(along.origins); ++phase) {
      const Index origin = along.origins[phase] + band.first[2] * along.input_step - begin[2];
      const Index skipped = divide_up(std::max<Index>(-origin, 0), along.input_step);
      const Index count =
          std::min(divide_up(std::max<Index>(length_ - origin, 0), along.input_step), layout.packed_size[2]) - skipped;
      if (count > 0)
        runs_.push_back({origin + skipped * along.input_step, phase * layout.phase_pitch[2] + skipped, count});
    }
  }

  /// Writes packed plane number `index`: that live channel, or in 8 bits the four from 4 * index on.
  void pack(Index index, float* to) const {
    constexpr Index ample = 2048;  // The words at a time, which stay in the first-level cache.
    const Index rows = std::ssize(rows_), together = std::max<Index>(ample / std::max<Index>(length_, 1), 1);
    float* words = scratch<Packer>(together * length_ + 2 * max_width);
    vectorised([=, this]<int W>() MCDROP_INLINE {
      using F = Floats<W>;
      const F zero = scale_ ? scale_->zero_word() : 0;
      for (Index i = 0, size = layout_.plane_pitch; i < size; i += W) zero.store(to + i);
      for (Index first = 0; first < rows; first += together) {
        const Index count = std::min(together, rows - first), begin = start_ + first * length_;
        scale_ ? round<W>(index, begin, count * length_, words)
               : x_(example_, index).copy<W>(begin, count * length_, words);
        for (const Run run : runs_) {
          for (Index row = 0; row < count; ++row) {
            const Index at = rows_[first + row];
            if (at >= 0) spread<W>(words + row * length_ + run.from, run.count, to + at + run.to);
          }
        }
      }
    });
  }

 private:
  /// The samples of a row that belong to one phase.
  struct Run {
    Index from, to, count;
  };

  /// The offset of an input slice or row in a packed plane, or -1 if no tap reads it.
  Index place(int axis, Index input) const {
    const Axis& along = layout_.axes[axis];
    for (Index phase = 0; phase < std::ssize(along.origins); ++phase) {
      const Index distance = input - along.origins[phase], j = distance / along.input_step - band_.first[axis];
      if (distance % along.input_step == 0 && j >= 0 && j < layout_.packed_size[axis]) {
        return phase * layout_.phase_pitch[axis] + j * layout_.pitch[axis];
      }
    }
    return -1;
  }

  template <int W>
  MCDROP_INLINE void round(Index index, Index begin, Index count, float* words) const {
    using F = Floats<W>;
    using Words = typename F::Words;
    const F offset = rounding_offset + scale_->zero;
    // Besides its byte, each sum holds the bits of the rounding offset, which are taken off for all four at once.
    constexpr auto offsets = std::bit_cast<std::uint32_t>(rounding_offset) * 0x01010101U;
    read_four<W>(x_, example_, 4 * index, begin, count, 1 / scale_->step,
                 [&](Index i, const Registers<W, 4>& four) MCDROP_INLINE {
                   Words word = Words{} - offsets;
                   MCDROP_UNROLL
                   for (int j = 0; j < 4; ++j) word += reinterpret_cast<Words>((four[j] + offset).v) << 8 * j;
                   F(reinterpret_cast<typename F::Native>(word)).store(words + i);
                 });
  }

  template <int W>
  MCDROP_INLINE void spread(const float* from, Index count, float* to) const {
    using F = Floats<W>;
    const Index step = layout_.axes[2].input_step;
    for (Index i = 0; i < count; i += W) {
      if (step == 1) {
        F::load(from + i).store(to + i, count - i);
      } else if (step == 2) {
        unzip(F::load(from + 2 * i), F::load(from + 2 * i + W))[0].store(to + i, count - i);
      } else {
        for (Index j = i; j < std::min<Index>(i + W, count); ++j) to[j] = from[j * step];
      }
    }
  }

  const Layout& layout_;
  Layout::Band band_;
  const MaskedPlanes& x_;
  Index example_;
  const InputScale* scale_;  // Null for floats.
  Index start_, length_;     // The band reads consecutive rows of this length, from this element of each plane on.
  std::vector<Index> rows_;  // Where each of those rows goes in a packed plane, or -1.
  std::vector<Run> runs_;
};

}  // namespace mcdrop::cpu::direct
