#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "mcdrop/backend/cpu/quota.hpp"
#include "mcdrop/backend/cpu/thread_pool.hpp"
#include "mcdrop/core/error.hpp"
#include "mcdrop/core/memory.hpp"

namespace mcdrop::cpu {

/// The threads that an operation may use. Inside a caller's own OpenMP region, the others are taken to be busy.
inline int threads() { return omp_in_parallel() ? 1 : std::min(omp_get_max_threads(), omp_get_thread_limit()); }

/// OpenMP keeps the limit per calling thread, so concurrent callers do not disturb each other. A limit of 0 keeps
/// OpenMP's number, cut to a container's quota unless OMP_NUM_THREADS has set it.
class ThreadLimit {
 public:
  explicit ThreadLimit(int limit) {
    constexpr int most = 4096;
    if (limit < 0 || limit > most) fail<ArgumentError>("expected 1 to ", most, " threads, or 0 for all, got ", limit);
    static const int quota = std::getenv("OMP_NUM_THREADS") ? most : quota_of_processors();
    omp_set_num_threads(limit > 0 ? limit : std::min(previous_, quota));
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() { omp_set_num_threads(previous_); }

 private:
  int previous_ = omp_get_max_threads();
};

/// Runs job(0), ..., job(workers - 1) in parallel, each limited to one thread. A single worker may use all threads.
inline void run_workers(int workers, const std::function<void(int)>& job) {
  if (workers == 1) return job(0);
  std::vector<std::exception_ptr> errors(workers);
  ThreadPool::own().run(workers, [&](int worker) {
    try {
      const ThreadLimit alone(1);
      job(worker);
    } catch (...) {
      errors[worker] = std::current_exception();
    }
  });
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// How many threads it pays to wake for `count` items of about `cost` floats each.
inline int parts_for(Index count, Index cost) {
  constexpr Index least_per_thread = Index{1} << 15;
  return static_cast<int>(std::clamp<Index>(std::min(count, count * cost / least_per_thread), 1, threads()));
}

/// job(part, begin, end) for equal parts of 0, ..., count - 1. The same parts always take the same items.
inline void run_parts(int parts, Index count, const std::function<void(int, Index, Index)>& job) {
  run_workers(parts, [&](int part) { job(part, count * part / parts, count * (part + 1) / parts); });
}

/// A thread-local buffer of at least `count` floats, one for each `Tag`. It is zeroed only when it grows.
template <class Tag>
float* scratch(Index count) {
  thread_local std::shared_ptr<float> buffer;
  thread_local Index capacity = -1;
  if (count > capacity) {
    const Index grown = count + count / 4;
    buffer = Host::allocate<float>(grown);
    Host::zero(buffer.get(), grown);
    capacity = grown;
  }
  return buffer.get();
}

}  // namespace mcdrop::cpu
