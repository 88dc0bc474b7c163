#pragma once

// What the back ends read and write. Every address lies in the back end's memory.

#include <cassert>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/core/draws.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// Channel numbers, ascending.
using Channels = std::vector<Index>;

inline Channels all_channels(const Shape& shape) {
  Channels channels(shape.channels());
  std::iota(channels.begin(), channels.end(), 0);
  return channels;
}

inline Channels kept_channels(const Shape& shape, const Mask& mask) {
  Channels channels = all_channels(shape);
  std::erase_if(channels, [&](Index channel) { return !mask.keeps(channel); });
  return channels;
}

/// A non-owning handle to an array. Casting away const is safe, since no operation writes to its inputs.
template <class T>
std::shared_ptr<T> borrowed(const T* data) {
  return {std::shared_ptr<T>(), const_cast<T*>(data)};
}

/// The same array from element `first` on. Null stays null.
template <class T>
std::shared_ptr<T> from_element(const std::shared_ptr<T>& array, Index first) {
  return {array, array ? array.get() + first : nullptr};
}

/// What a channel's statistics are taken over.
enum class Scope { example, batch };

/// Each channel's mean, and its variance with divisor n: (examples, channels), or (1, channels) over the batch.
template <class T>
struct Statistics {
  Scope scope = Scope::example;
  Index channels = 0;
  std::shared_ptr<T> mean, variance;

  Index rows(Index examples) const { return scope == Scope::example ? examples : 1; }
  Index index(Index example, Index channel) const {
    return (scope == Scope::example ? example * channels : 0) + channel;
  }
};

/// weight * (x - mean) / sqrt(variance + epsilon) + bias. A null weight is 1 and a null bias 0.
template <class T>
struct Norm {
  Statistics<T> statistics;
  T epsilon = 0;
  std::shared_ptr<T> weight{}, bias{};
  T input_gain = 1;  ///< A factor on x, from a dropout before the norm.
};

/// Dropout of elements that the reader must still apply. Its gain is included in `Source::gain`.
struct PendingMask {
  DropoutSite site;
  Draws draws;
  Index first_channel;  ///< The number that the source's channel 0 had in the value that was dropped out.
};

/// Stored planes, with the pointwise steps that their reader is still to apply:
/// mask * gain * leaky_relu(norm(x), slope).
template <class T>
struct Source {
  /// Stands for the plane of a channel that was dropped before a norm. Its zeros are not stored, but the norm may turn
  /// them into a non-zero constant.
  static constexpr Index blank = -1;

  struct Live {
    Index channel, plane;
  };

  std::shared_ptr<T> data;  ///< (examples, planes, spatial axes...)
  Index planes = 0;
  std::vector<Live> live;  ///< Where each channel that is not zero is stored.
  Index offset = 0;        ///< Channel c of this source is channel offset + c of its value.

  std::optional<Norm<T>> norm{};
  T slope = 1;
  std::shared_ptr<T> slopes{};  ///< If this is set, channel c has the slope slopes[c * slope_stride] instead.
  Index slope_stride = 0;
  T gain = 1;  ///< It is positive, so that it commutes with the activation.
  std::optional<PendingMask> mask{};

  /// The least and the greatest stored number in each plane, (examples, planes, 2), if the writer noted them.
  std::shared_ptr<T> ranges{};
  std::shared_ptr<T> zeros{};  ///< One plane of zeros, which is read for every blank one.

  bool pending() const { return norm || slope != 1 || slopes || gain != 1 || mask; }
};

/// A tensor as an op sees it: sources side by side along the channels. A channel that is live in none is zero.
/// It is *plain* if it is one dense array with nothing pending, and otherwise a *view*.
template <class T>
struct Value {
  Shape shape;
  std::vector<Source<T>> sources;
  std::optional<Statistics<T>> statistics{};  ///< Statistics of the stored numbers, if their writer computed them.

  /// An array (examples, channels.size(), spatial axes...) that holds these channels of `shape`.
  static Value stored(const Shape& shape, std::shared_ptr<T> data, const Channels& channels) {
    Source<T> source{.data = std::move(data), .planes = std::ssize(channels), .live = {}};
    source.live.reserve(channels.size());
    for (Index plane = 0; plane < source.planes; ++plane) source.live.push_back({channels[plane], plane});
    Value value{shape, {}};
    value.sources.push_back(std::move(source));
    return value;
  }

  static Value plain(const Shape& shape, std::shared_ptr<T> data) {
    return stored(shape, std::move(data), all_channels(shape));
  }

  bool is_plain() const {
    if (sources.size() != 1) return false;
    const Source<T>& only = sources.front();
    return !only.pending() && only.planes == shape.channels() && std::ssize(only.live) == only.planes;
  }

  /// The array of a plain value.
  const T* data() const {
    assert(is_plain());
    return sources.front().data.get();
  }

  Channels live() const {
    Channels channels;
    for (const auto& source : sources) {
      for (const auto& entry : source.live) channels.push_back(source.offset + entry.channel);
    }
    return channels;
  }

  /// The owning handle of a plain value's array.
  const std::shared_ptr<T>& array() const { return sources.front().data; }

  /// A view of the same data without the channels for which `dropped` holds.
  template <class Predicate>
  Value without(Predicate dropped) const {
    Value view{shape, sources};
    for (auto& source : view.sources) {
      std::erase_if(source.live, [&](const auto& entry) { return dropped(source.offset + entry.channel); });
    }
    return view;
  }

  /// A view of the channels first, ..., first + count - 1. Those outside this value are zero.
  Value window(Index first, Index count) const {
    Value view = without([&](Index channel) { return channel < first || channel >= first + count; });
    view.shape = shape.with_channels(count);
    for (auto& source : view.sources) source.offset -= first;
    return view;
  }
};

/// Where an operation writes: an array (examples, channels.size(), spatial axes...) for some channels of `shape`.
template <class T>
struct Output {
  Shape shape;
  Channels channels;
  std::shared_ptr<T> buffer;
  std::optional<Statistics<T>> statistics{};  ///< If set, the operation fills these in: see `Backend`.
  std::shared_ptr<T> ranges{};                ///< If set, the operation fills these in: see `Source::ranges`.
  /// If set, an 8-bit convolution applies this dropout and its gain as it writes.
  std::optional<PendingMask> dropout{};

  Index planes() const { return std::ssize(channels); }
  T* data() const { return buffer.get(); }
  T* plane(Index example, Index index) const { return data() + (example * planes() + index) * shape.plane_size(); }

  Value<T> value() const {
    auto result = Value<T>::stored(shape, buffer, channels);
    result.statistics = statistics;
    result.sources.front().ranges = ranges;
    return result;
  }
};

}  // namespace mcdrop
