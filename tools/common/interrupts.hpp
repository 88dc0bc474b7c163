#pragma once

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "common/console.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop::tools {

/// Ctrl-C, SIGTERM and SIGHUP end the program as usual, but leave no half-written file. A thread of its own waits for
/// them, so it may do what a signal handler may not.
class Interrupts {
 public:
  /// Call it before any other thread starts.
  static void watch() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);  // Unless under nohup.
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes then reads as a full disk does.
    std::thread([signals] {
      for (int signal = 0; sigwait(&signals, &signal) == 0;) {
        if (!asks_to_stop()) die(signal);
      }
    }).detach();
  }

  /// Sets the one thing to do when a signal is about to end the program. Its other threads are still running then.
  static void before_ending(std::function<void()> action) {
    const std::scoped_lock lock(mutex_);
    before_ending_ = std::move(action);
  }

  /// While an object of this class lives, a signal only requests a stop, and it takes a second one to end the program.
  Interrupts() {
    const std::scoped_lock lock(mutex_);
    source_.emplace();
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() {
    const std::scoped_lock lock(mutex_);
    source_.reset();
  }

  static std::stop_token token() { return source_->get_token(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// Launchers signal a process and then its group, which is one request.
  static bool asks_to_stop() {
    const std::scoped_lock lock(mutex_);
    if (source_ && source_->request_stop()) asked_ = Clock::now();
    return asked_ && Clock::now() - *asked_ < std::chrono::seconds(2);
  }

  static void die(int signal) {
    const std::scoped_lock lock(mutex_);
    if (before_ending_) Console{.program = "mcdrop"}.attempt(before_ending_);
    const auto no_more_files = PendingFile::discard_all();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
    raise(signal);
  }

  static inline std::mutex mutex_;
  static inline std::function<void()> before_ending_;
  static inline std::optional<std::stop_source> source_;
  static inline std::optional<Clock::time_point> asked_;
};

}  // namespace mcdrop::tools
