#pragma once

// OpenMP's threads spin for milliseconds at every barrier, and each barrier waits for all of them. On a busy machine
// that costs many times the work itself. Here a thread that waits gives way and soon sleeps, and the caller takes back
// any job that no thread has started. OpenMP's settings still say how many threads there are, and where they run.

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace mcdrop::cpu {

class ThreadPool {
 public:
  /// Each calling thread has helpers of its own, so that concurrent callers do not wait for each other.
  static ThreadPool& own() {
    thread_local std::unique_ptr<ThreadPool> pool;
    // The child of a fork has no helpers, and their locks may be held for ever, so it abandons the pool.
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { [[maybe_unused]] auto* lost = pool.release(); });
    if (!pool) pool = std::make_unique<ThreadPool>();
    return *pool;
  }

  ~ThreadPool() {
    for (const auto& helper : helpers_) helper->set(State::closing);
  }

  /// job(0), ..., job(count - 1), none of which may throw. Job 0 runs on the caller, and job i on helper i if it can.
  void run(int count, const std::function<void(int)>& job) {
    const int offered = busy_ ? 0 : count - 1;
    while (std::ssize(helpers_) < offered) start_helper();
    const bool was_busy = std::exchange(busy_, true);
    for (int i = 0; i < offered; ++i) {
      helpers_[i]->job = &job;
      helpers_[i]->set(State::offered);
    }
    job(0);
    for (int i = 0; i < count - 1; ++i) {
      if (i >= offered || helpers_[i]->claim(State::idle)) job(i + 1);
    }
    for (int i = 0; i < offered; ++i) helpers_[i]->wait_while(State::working);
    busy_ = was_busy;
  }

 private:
  enum class State { idle, offered, working, closing };

  struct alignas(64) Helper {
    std::atomic<State> state = State::idle;
    const std::function<void(int)>* job = nullptr;
    std::mutex mutex;
    std::condition_variable changed;

    void set(State next) {
      {
        const std::scoped_lock lock(mutex);
        state = next;
      }
      changed.notify_all();
    }

    /// Claims the offered job. The caller and the helper both try, and only one succeeds.
    bool claim(State next) {
      State expected = State::offered;
      return state.compare_exchange_strong(expected, next);
    }

    void wait_while(State old) {
      const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
      while (state == old && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
      if (state != old) return;
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return state != old; });
    }
  };

  void start_helper() {
    const auto helper = std::make_shared<Helper>();
    std::thread thread([helper, number = static_cast<int>(helpers_.size()) + 1] {
      while (helper->wait_while(State::idle), helper->state != State::closing) {
        if (!helper->claim(State::working)) continue;
        (*helper->job)(number);
        helper->set(State::idle);
      }
    });
    helpers_.push_back(helper);
    place(thread, static_cast<int>(helpers_.size()));
    thread.detach();
  }

  /// Under OMP_PROC_BIND the caller is bound to one place, which a new thread would otherwise inherit.
  static void place([[maybe_unused]] std::thread& thread, [[maybe_unused]] int number) {
#ifdef __linux__
    if (omp_get_proc_bind() == omp_proc_bind_false || omp_get_num_places() == 0) return;
    const int own = (std::max(omp_get_place_num(), 0) + number) % omp_get_num_places();
    std::vector<int> processors(omp_get_place_num_procs(own));
    omp_get_place_proc_ids(own, processors.data());
    cpu_set_t set{};
    for (const int processor : processors) CPU_SET(processor, &set);
    pthread_setaffinity_np(thread.native_handle(), sizeof set, &set);
#endif
  }

  std::vector<std::shared_ptr<Helper>> helpers_;
  bool busy_ = false;
};

}  // namespace mcdrop::cpu
