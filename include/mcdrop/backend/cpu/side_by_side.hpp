#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "mcdrop/backend/cpu/threads.hpp"

namespace mcdrop {

/// Runs job(0), ..., job(count - 1), each on whichever thread is free.
inline void side_by_side(Index count, const std::function<void(Index)>& job) {
  std::atomic<Index> next = 0;
  cpu::run_workers(static_cast<int>(std::clamp<Index>(count, 1, cpu::threads())), [&](int) {
    for (Index i = next++; i < count; i = next++) job(i);
  });
}

}  // namespace mcdrop
