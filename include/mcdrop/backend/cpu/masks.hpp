#pragma once

// Dropout of elements on vectors, and reading values on which such a mask is still pending.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/core/draws.hpp"

namespace mcdrop::cpu {

/// Walks through the units of a mask, a vector at a time.
template <int W>
class MaskCursor {
  using Words = typename Floats<W>::Words;

 public:
  MCDROP_INLINE MaskCursor(const Mask& mask, Index unit)
      : circle_(mask.circle()),
        steps_(mask.steps().table),
        period_(mask.steps().period),
        position_(mask.steps().position(unit)) {
    static constexpr std::array<std::uint32_t, max_width> lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    std::memcpy(&units_, lanes.data(), sizeof units_);
    units_ += static_cast<std::uint32_t>(unit);
  }

  /// x with zeros where the next units are dropped. The cursor moves on by `lanes` units.
  MCDROP_INLINE Floats<W> operator()(const Floats<W>& x, Index lanes) {
    Words points = units_, steps;
    std::memcpy(&steps, steps_ + position_, sizeof steps);
    circle_.place(points, steps);
    units_ += static_cast<std::uint32_t>(lanes);
    position_ += position_ + lanes < period_ ? lanes : lanes - period_;
    return Floats<W>(points >= circle_.arc ? x.v : Floats<W>().v);
  }

 private:
  Words units_;
  Circle circle_;
  const std::uint32_t* steps_;
  Index period_, position_;
};

/// One channel of one example, with the mask that is pending on it, if any.
struct MaskedPlane {
  host::Plane<float> plane;
  const Mask* mask = nullptr;
  Index first_unit = 0;

  /// Calls visit(i, vector, lanes) for the `count` elements from `begin` on. i is relative to `begin`.
  template <int W, class Visit>
  MCDROP_INLINE void read(Index begin, Index count, Visit visit) const {
    const Reader<W> in({plane.data + begin, plane.pending});
    if (!mask) return for_each_vector<W>(count, [&](Index i, Index lanes) MCDROP_INLINE { visit(i, in(i), lanes); });
    MaskCursor<W> masked(*mask, first_unit + begin);
    for_each_vector<W>(count, [&](Index i, Index lanes) MCDROP_INLINE { visit(i, masked(in(i), lanes), lanes); });
  }

  template <int W>
  MCDROP_INLINE void copy(Index begin, Index count, float* to) const {
    read<W>(begin, count, [to](Index i, const Floats<W>& x, Index lanes) MCDROP_INLINE { x.store(to + i, lanes); });
  }

  /// This plane, for a kernel that cannot apply masks. A pending mask is applied into scratch memory, which stays valid
  /// until this thread's next call.
  host::Plane<float> unmasked(Index size) const {
    if (!mask) return plane;
    float* written = scratch<MaskedPlane>(size);
    vectorised([=, this]<int W>() MCDROP_INLINE { copy<W>(0, size, written); });
    return {written, {}};
  }
};

/// The live channels of any value.
class MaskedPlanes : public Planes {
 public:
  explicit MaskedPlanes(const Value<float>& value) : Planes(value) {
    for (Index k = 0; const auto& source : value.sources) {
      if (source.mask) entries_.resize(count());
      for (const auto& live : source.live) {
        if (source.mask)
          entries_[k] = {std::ssize(masks_), (source.mask->first_channel + live.channel) * shape().plane_size()};
        ++k;
      }
      for (Index n = 0; source.mask && n < shape().batch(); ++n)
        masks_.push_back(source.mask->draws.mask(source.mask->site, n));
    }
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): so that no kernel can overlook a mask.
  MaskedPlane operator()(Index example, Index index) const {
    const auto plane = Planes::operator()(example, index);
    if (entries_.empty() || entries_[index].first_mask < 0) return {plane};
    return {plane, &masks_[entries_[index].first_mask + example], entries_[index].first_unit};
  }

 private:
  struct Entry {
    Index first_mask = -1, first_unit = 0;
  };

  std::vector<Entry> entries_;  // One for each live channel, unless no mask is pending at all.
  std::vector<Mask> masks_;     // One for each masked source and example.
};

/// Calls visit(i, four vectors) on four live channels, from `first` on, for `count` elements from `begin` on. Each is
/// multiplied by `factor`. If fewer than four channels are left, the last is repeated. Reading four streams at once
/// uses more of the memory's bandwidth.
template <int W, class Visit>
MCDROP_INLINE inline void read_four(const MaskedPlanes& x, Index example, Index first, Index begin, Index count,
                                    float factor, Visit visit) {
  const auto planes =
      unrolled<4>([&](Index j) MCDROP_INLINE { return x(example, std::min(first + j, x.count() - 1)); });
  const auto readers = unrolled<4>([&](Index j) MCDROP_INLINE {
    const auto& [data, pending] = planes[j].plane;
    return Reader<W>({data + begin, {pending.scale * factor, pending.shift * factor, pending.slope}});
  });
  const auto run = [&](auto mask) MCDROP_INLINE {
    for (Index i = 0; i < count; i += W) {
      visit(i, unrolled<4>([&](Index j) MCDROP_INLINE {
              __builtin_prefetch(planes[j].plane.data + begin + i + 512, 0, 2);
              return mask(j, readers[j](i));
            }));
    }
  };
  if (std::ranges::none_of(planes, &MaskedPlane::mask))
    return run([](Index, const Floats<W>& some) MCDROP_INLINE { return some; });
  static const Mask keeps_all(0, {}, 0);
  auto cursors = unrolled<4>([&](Index j) MCDROP_INLINE {
    return MaskCursor<W>(planes[j].mask ? *planes[j].mask : keeps_all, planes[j].first_unit + begin);
  });
  run([&](Index j, const Floats<W>& some) MCDROP_INLINE { return cursors[j](some, W); });
}

/// x with its pending masks applied. The result uses scratch memory, which stays valid until this thread's next call.
inline Value<float> unmasked(Value<float> x) {
  const auto masked = [](const Source<float>& source) { return source.mask.has_value(); };
  if (std::ranges::none_of(x.sources, masked)) return x;
  const Index size = x.shape.plane_size();
  float* room = scratch<MaskedPlanes>(x.shape.size());
  for (Source<float>& source : x.sources) {
    if (!source.mask) continue;
    const Value<float> alone{x.shape, {source}};
    const MaskedPlanes planes(alone);
    const Output<float> written{x.shape, alone.live(), borrowed(room)};
    for_each_plane(planes,
                   [&]<int W>(Index n, Index k) MCDROP_INLINE { planes(n, k).copy<W>(0, size, written.plane(n, k)); });
    source = written.value().sources.front();
    room = written.plane(x.shape.batch(), 0);
  }
  return x;
}

}  // namespace mcdrop::cpu
