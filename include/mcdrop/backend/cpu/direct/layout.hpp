#pragma once

// The geometry of the direct convolution, for any rank, stride and dilation, forward or transposed.
//
// The input is packed with a border of zeros, and split into the phases of the stride. A packed plane is then read as
// one long line, along which the vectors run, and each tap is a fixed offset in it. The output of a transposed
// convolution is split into phases instead, each with the taps that reach it.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu::direct {

struct Axis {
  /// At position j of its output phase, tap `number` reads sample j + shift of the input phase `phase`.
  struct Tap {
    Index number, phase, shift;
  };

  Index inputs, outputs;
  Index input_step = 1, output_step = 1;  ///< The stride is one of these.
  std::vector<Index> origins;             ///< Sample j of input phase i is input origins[i] + j * input_step.
  std::vector<std::vector<Tap>> taps;     ///< The taps of each output phase.
  Index positions;                        ///< The length of an output phase.
  Index reach = 0;                        ///< The greatest shift.

  Axis(const Window& window, int axis, Index from, Index to, bool transposed) : inputs(from), outputs(to) {
    const Index stride = window.stride[axis], padding = window.padding[axis], dilation = window.dilation[axis];
    (transposed ? output_step : input_step) = stride;
    positions = divide_up(outputs, output_step);
    taps.resize(std::min(output_step, outputs));
    // At position j, a tap reads input j * input_step + offset. One that only ever sees padding is left out.
    struct Reading {
      Index phase, number, offset;
    };
    std::vector<Reading> readings;
    for (Index phase = 0; phase < std::ssize(taps); ++phase) {
      for (Index tap = 0; tap < window.kernel[axis]; ++tap) {
        const Index distance = tap * dilation - padding, offset = transposed ? (phase - distance) / stride : distance;
        if (transposed && (phase - distance) % stride != 0) continue;
        if (offset < inputs && offset + (positions - 1) * input_step >= 0) readings.push_back({phase, tap, offset});
      }
    }
    std::ranges::stable_sort(readings, {}, &Reading::offset);
    for (const auto& [phase, number, offset] : readings) {
      const auto same_phase = [&, at = offset](Index origin) { return (at - origin) % input_step == 0; };
      const Index input_phase = std::ranges::find_if(origins, same_phase) - origins.begin();
      if (input_phase == std::ssize(origins)) origins.push_back(offset);
      taps[phase].push_back({number, input_phase, (offset - origins[input_phase]) / input_step});
      reach = std::max(reach, taps[phase].back().shift);
    }
    if (origins.empty()) origins.push_back(0);
  }

  /// The length of a packed row. Rows lie end to end, so the zeros before one also serve as those after the last.
  Index packed_length() const {
    const Index length = positions + reach, origin = origins.front();
    return input_step > 1 ? length : length - std::clamp<Index>(std::min(-origin, length + origin - inputs), 0, reach);
  }
};

/// A convolution is worked through in bands along its first axis, each small enough that its input stays in cache.
struct Layout {
  std::array<Axis, 3> axes;
  int banded = 0;         ///< The axis along which the bands follow one another.
  Index band_positions;   ///< The length of a band along it.
  Extent packed_size{};   ///< The size of one phase of one packed plane of a band.
  Extent pitch{};         ///< From one sample to the next along each axis,
  Extent phase_pitch{};   ///< from one input phase to the next,
  Index plane_pitch = 0;  ///< and from one packed plane to the next.

  /// `planes` is the number of packed planes.
  Layout(const Window& window, const Extent& from, const Extent& to, bool transposed, Index planes)
      : axes{Axis(window, 0, from[0], to[0], transposed), Axis(window, 1, from[1], to[1], transposed),
             Axis(window, 2, from[2], to[2], transposed)} {
    while (banded < 2 && from[banded] == 1 && to[banded] == 1) ++banded;
    constexpr Index ample_words = 1 << 16, line = 16;
    Index words = std::max<Index>(planes, 1);  // What each position along the banded axis adds to a band's size.
    for (int axis = 0; axis < 3; ++axis) {
      packed_size[axis] = axis > banded ? axes[axis].packed_length() : 1 + axes[axis].reach;
      words *= std::ssize(axes[axis].origins) * (axis == banded ? 1 : packed_size[axis]);
    }
    // Neighbouring bands both pack the `reach` between them, which is to stay a small share.
    const Axis& outer = axes[banded];
    const Index most = std::max({ample_words / words, 4 * outer.reach, banded == 2 ? Index{384} : 1});
    band_positions = divide_up(outer.positions, divide_up(outer.positions, most));
    packed_size[banded] = band_positions + outer.reach;
    pitch = {packed_size[1] * packed_size[2], packed_size[2], 1};
    // The last row's zeros follow it. An odd number of cache lines keeps the planes off each other's cache sets.
    plane_pitch =
        round_up(volume(packed_size) + (banded == 0 ? axes[1].reach * pitch[1] : 0) + axes[2].reach, 2 * line) + line;
    for (int axis = 2; axis >= 0; --axis)
      phase_pitch[axis] = std::exchange(plane_pitch, plane_pitch * std::ssize(axes[axis].origins));
  }

  Index bands() const { return divide_up(axes[banded].positions, band_positions); }

  /// The positions of one band.
  struct Band {
    Extent first, count;
  };

  Band band(Index number) const {
    Band result{{}, {axes[0].positions, axes[1].positions, axes[2].positions}};
    result.first[banded] = number * band_positions;
    result.count[banded] = std::min(band_positions, axes[banded].positions - result.first[banded]);
    return result;
  }

  /// The number of output phases along each axis.
  Extent phases() const { return {std::ssize(axes[0].taps), std::ssize(axes[1].taps), std::ssize(axes[2].taps)}; }

  /// visit(number in the kernel, offset in a packed plane) for each tap of an output phase.
  template <class Visit>
  void for_each_tap(const Extent& phase, const Extent& kernel, Visit visit) const {
    const auto offset = [&](int axis, const Axis::Tap& tap) {
      return tap.phase * phase_pitch[axis] + tap.shift * pitch[axis];
    };
    for (const auto& z : axes[0].taps[phase[0]]) {
      for (const auto& y : axes[1].taps[phase[1]]) {
        for (const auto& x : axes[2].taps[phase[2]]) {
          visit((z.number * kernel[1] + y.number) * kernel[2] + x.number, offset(0, z) + offset(1, y) + offset(2, x));
        }
      }
    }
  }
};

}  // namespace mcdrop::cpu::direct
