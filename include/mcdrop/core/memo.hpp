#pragma once

#include <memory>
#include <mutex>

namespace mcdrop {

/// A thread-safe cache for one object, which is made on first use.
class Memo {
 public:
  /// Every call must give a `make` that returns the same type.
  template <class Make>
  const auto& get(Make make) {
    using Held = decltype(make());
    const std::scoped_lock lock(mutex_);
    if (!held_) held_ = std::make_shared<Held>(make());
    return *static_cast<const Held*>(held_.get());
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const void> held_;
};

}  // namespace mcdrop
