#pragma once

// Constant arrays that kernels look things up in. An upload waits for the GPU, so each is kept for its next use.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "mcdrop/backend/cuda/device.hpp"

namespace mcdrop::cuda {

template <class Element>
struct Table {
  std::shared_ptr<Element> data;
  Index size = 0;

  Table() = default;
  explicit Table(std::span<const Element> elements)
      : data(Memory::allocate<Element>(std::ssize(elements))), size(std::ssize(elements)) {
    Memory::upload(elements.data(), data.get(), size);
  }

  std::size_t bytes() const { return size * sizeof(Element); }
};

/// A cache of tables. A program may keep asking for new ones, for example by picking other indices at each step, so the
/// cache is emptied at a size limit. A caller must hold its copy until its kernel is launched.
template <class Key, class Kept>
class Tables {
 public:
  static constexpr std::size_t most_bytes = std::size_t{64} << 20, most_tables = 4096;

  /// The cached table for `key`, which is made from `contents` on a miss.
  template <class Contents>
  Kept get(const Key& key, const Contents& contents) {
    const std::lock_guard lock(mutex_);
    if (const auto found = tables_.find(key); found != tables_.end()) return found->second;
    if (bytes_ > most_bytes || tables_.size() == most_tables) {
      tables_.clear();
      bytes_ = 0;
    }
    const Kept& table = tables_.emplace(key, Kept(contents)).first->second;
    bytes_ += table.bytes();
    return table;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Kept> tables_;
  std::size_t bytes_ = 0;
};

}  // namespace mcdrop::cuda
