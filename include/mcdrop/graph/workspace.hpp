#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "mcdrop/backend/value.hpp"

namespace mcdrop {

/// Buffers for one thread's intermediate results. A buffer is free again once no value refers to it, so after the
/// first run of a graph nothing is allocated.
template <class T, class Memory>
class Workspace {
 public:
  /// The smallest free buffer that fits.
  std::shared_ptr<T> take(Index count) {
    Slot* best = nullptr;
    Slot* outgrown = nullptr;
    for (Slot& slot : slots_) {
      if (slot.buffer.use_count() > 1) continue;
      if (slot.capacity >= count && (!best || slot.capacity < best->capacity)) best = &slot;
      if (slot.capacity < count && 2 * slot.capacity > count) outgrown = &slot;
    }
    if (best) return best->buffer;
    // Replacing a buffer that nearly fits bounds the memory when inputs come in many sizes.
    Slot& slot = outgrown ? *outgrown : slots_.emplace_back();
    slot = {Memory::template allocate<T>(count), count};
    return slot.buffer;
  }

  /// There is room for every channel, so that the requests are the same whatever the masks.
  Output<T> output(const Shape& shape, Channels channels) { return {shape, std::move(channels), take(shape.size())}; }
  Output<T> output(const Shape& shape) { return output(shape, all_channels(shape)); }

  Statistics<T> statistics(const Shape& shape, Scope scope) {
    Statistics<T> result{scope, shape.channels(), {}, {}};
    result.mean = take(result.rows(shape.batch()) * shape.channels());
    result.variance = take(result.rows(shape.batch()) * shape.channels());
    return result;
  }

 private:
  struct Slot {
    std::shared_ptr<T> buffer;
    Index capacity = 0;
  };

  std::vector<Slot> slots_;
};

}  // namespace mcdrop
