#pragma once

// Resampling one axis after another: along each row, then between rows, then between the slices of a volume.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "mcdrop/backend/axis_map.hpp"
#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/cpu/summary.hpp"

namespace mcdrop::cpu {

/// An AxisMap along the rows, with vector code for two cases: enlarging, and a stretch that is only copied.
class RowMap {
 public:
  explicit RowMap(const AxisMap& map) : map_(map), blends_(blends_of(map, vector_width())) {
    const auto copies = [&](Index i) { return map[i].size() == 1 && map[i][0].weight == 1; };
    for (Index i = 0, length = 0; i < map.outputs(); ++i) {
      length = !copies(i) ? 0 : length > 0 && map[i][0].input == map[i - 1][0].input + 1 ? length + 1 : 1;
      if (length > copied_) copied_ = length, first_copied_ = i + 1 - length;
    }
  }

  /// Resamples the first row of `row` into `to`, and may write W floats past its end. `spare` is scratch for one row.
  template <int W>
  MCDROP_INLINE void apply(const host::Plane<float>& row, float* spare, float* to) const {
    const Reader<W> in(row);
    const Index length = map_.inputs();
    if (!blends_.empty() && copied_ < map_.outputs()) {
      for (const Blend& blend : blends_) {
        const Floats<W> near = in(blend.first);
        const auto term = [&](int t) MCDROP_INLINE {
          return near.permuted(blend.lanes[t].data()) * Floats<W>::load(blend.weights[t].data());
        };
        (term(0) + term(1)).store(to);
        to += W;
      }
      return;
    }
    const Index source = copied_ > 0 ? map_[first_copied_][0].input : 0;
    for (Index i = 0; i < copied_; i += W) in(source + i).store(to + first_copied_ + i);
    if (copied_ == map_.outputs()) return;
    for (Index i = 0; i < length; i += W) in(i).store(spare + i);
    const auto mix = [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        double total = 0;
        for (const auto& [input, weight] : map_[i]) total += weight * spare[input];
        to[i] = static_cast<float>(total);
      }
    };
    mix(0, first_copied_);
    mix(first_copied_ + copied_, map_.outputs());
  }

 private:
  /// A vector of outputs, each of which mixes two lanes of the vector of inputs that starts at `first`.
  struct alignas(64) Blend {
    std::array<std::array<std::uint32_t, max_width>, 2> lanes;
    std::array<std::array<float, max_width>, 2> weights;
    Index first;
  };

  /// The whole map as blends, or nothing if some output has other terms than a blend can reach.
  static std::vector<Blend> blends_of(const AxisMap& map, Index width) {
    std::vector<Blend> blends(divide_up(map.outputs(), width));
    for (Index i = 0; i < map.outputs(); ++i) {
      const auto terms = map[i];
      if (terms.empty() || terms.size() > 2) return {};
      Blend& blend = blends[i / width];
      if (i % width == 0) blend.first = terms.front().input;
      for (int t = 0; t < 2; ++t) {  // A single term is taken twice at half its weight, since 0 times infinity is NaN.
        const auto& [input, weight] = t == 0 ? terms.front() : terms.back();
        if (input < blend.first || input >= blend.first + width) return {};
        blend.lanes[t][i % width] = static_cast<std::uint32_t>(input - blend.first);
        blend.weights[t][i % width] = static_cast<float>(terms.size() == 1 ? weight / 2 : weight);
      }
    }
    return blends;
  }

  const AxisMap& map_;
  std::vector<Blend> blends_;
  Index first_copied_ = 0, copied_ = 0;  // The longest stretch of outputs that is a copy of the input, as in padding.
};

/// How many input rows, or slices, `mix_parts` keeps at a time.
inline constexpr Index held_parts = 4;

/// Applies `map` across parts (rows or slices) of `size` floats. make(i, to) writes input part i into one of the slots
/// of `held`, which are `pitch` floats apart.
template <int W, class Make>
MCDROP_INLINE inline void mix_parts(const AxisMap& map, Index size, float* held, Index pitch, Make make, float* out) {
  using F = Floats<W>;
  std::array<Index, held_parts> parts{-1, -1, -1, -1};
  for (Index i = 0; i < map.outputs(); ++i, out += size) {
    const auto terms = map[i];
    if (terms.empty()) std::fill_n(out, size, 0.0F);
    // Adjacent input parts are mixed in pairs. If the next output needs the following part, that part is made now, so
    // that its stores have completed before it is read.
    for (std::size_t t = 0; t < terms.size(); ++t) {
      const bool adds = t > 0, pair = t + 1 < terms.size() && terms[t + 1].input == terms[t].input + 1;
      const auto &low = terms[t], &high = terms[pair ? ++t : t];
      const bool early = i + 1 < map.outputs() && !map[i + 1].empty() && map[i + 1].back().input == high.input + 1;
      for (Index part = low.input; part <= high.input + early; ++part) {
        if (std::exchange(parts[part % held_parts], part) != part) make(part, held + part % held_parts * pitch);
      }
      const float *first = held + low.input % held_parts * pitch, *second = held + high.input % held_parts * pitch;
      const F first_weight = static_cast<float>(low.weight), second_weight = static_cast<float>(high.weight);
      generate<W>(out, size, [&](Index j) MCDROP_INLINE {
        F sum = F::load(first + j) * first_weight;
        if (pair) sum = mul_add(F::load(second + j), second_weight, sum);
        return adds ? sum + F::load(out + j) : sum;
      });
    }
  }
}

inline void resample(const Value<float>& x, const Resampling& maps, const Output<float>& y) {
  const MaskedPlanes planes(x);
  const RowMap along_rows(maps[2]);
  const Extent from = x.shape.extent(), to = y.shape.extent();
  const Index area = to[1] * to[2], pitch = round_up(std::max(to[2], from[2]), max_width) + 2 * max_width;
  const bool flat = from[0] == 1 && maps[0] == AxisMap::identity(1);

  for_each_plane(x.shape.batch(), planes.count(), std::max(volume(from), volume(to)),
                 [&]<int W>(Index n, Index k) MCDROP_INLINE {
                   float* rows = scratch<struct ResampledRows>((held_parts + 1) * pitch);
                   const auto plane = planes(n, k).unmasked(volume(from));
                   const auto make_slice = [&](Index slice, float* out) MCDROP_INLINE {
                     const auto make_row = [&](Index row, float* line) MCDROP_INLINE {
                       along_rows.apply<W>({plane.data + (slice * from[1] + row) * from[2], plane.pending},
                                           rows + held_parts * pitch, line);
                     };
                     mix_parts<W>(maps[1], to[2], rows, pitch, make_row, out);
                   };
                   flat ? make_slice(0, y.plane(n, k))
                        : mix_parts<W>(maps[0], area, scratch<struct ResampledSlices>(held_parts * area), area,
                                       make_slice, y.plane(n, k));
                   if (y.ranges) summarise_plane(y, n, k);
                 });
}

}  // namespace mcdrop::cpu
