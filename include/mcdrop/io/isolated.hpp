#pragma once

// Some libraries abort, print, or allocate whatever a damaged file asks for. They run in a child process.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

struct Isolated {
  std::optional<std::string>
      value;            ///< None if the work crashed, ran out of memory or time, or threw no mcdrop::Error.
  std::string printed;  ///< The start of what it wrote to standard output and error.
};

namespace detail {

inline int checked_call(int result) {
  if (result < 0) fail("cannot start a process to read a file: ", std::generic_category().message(errno));
  return result;
}

class Pipe {
 public:
  explicit Pipe(int flags = 0) { checked_call(pipe2(ends_.data(), O_CLOEXEC | flags)); }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) close(end);
  }

  int input() const { return ends_[1]; }

  /// Closes this process's input, and reads what others have written.
  std::string drain() {
    close(ends_[1]);
    ends_[1] = -1;
    std::string bytes;
    std::array<char, 1 << 16> buffer;
    for (ssize_t got = 0; (got = TEMP_FAILURE_RETRY(read(ends_[0], buffer.data(), buffer.size()))) > 0;) {
      bytes.append(buffer.data(), got);
    }
    return bytes;
  }

 private:
  std::array<int, 2> ends_{};
};

inline void limit_this_process(Index more_bytes) {
  rlim_t pages = 0;
  if (std::ifstream("/proc/self/statm") >> pages) {
    const rlim_t bytes = pages * getpagesize() + more_bytes;
    const rlimit memory{bytes, bytes};
    setrlimit(RLIMIT_AS, &memory);
  }
  const rlim_t seconds = 5 + (more_bytes >> 24);
  const rlimit time{seconds, seconds};
  setrlimit(RLIMIT_CPU, &time);
  for (const int crash : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) std::signal(crash, [](int) { _exit(1); });
}

/// Sends the size of the result, and the result, whose last byte says whether it is a value or an error.
[[noreturn]] inline void run_child(const std::function<std::string()>& work, int output) {
  std::string result;
  try {
    result = work() + 'v';
  } catch (const Error& error) {
    result = std::string(error.what()) + 'e';
  } catch (...) {
    _exit(1);
  }
  const Index size = std::ssize(result);
  std::FILE* stream = fdopen(output, "w");
  std::fwrite(&size, sizeof size, 1, stream);
  std::fwrite(result.data(), 1, size, stream);
  _exit(std::fflush(stream));
}

}  // namespace detail

/// Runs `work` in a child process, which may allocate `more_bytes` and take a time in proportion to them.
/// An mcdrop::Error that it throws is thrown again here, as a FileError.
inline Isolated run_isolated(Index more_bytes, const std::function<std::string()>& work) {
  detail::Pipe results, messages(O_NONBLOCK);
  const pid_t child = detail::checked_call(fork());
  if (child == 0) {
    dup2(messages.input(), STDOUT_FILENO);
    dup2(messages.input(), STDERR_FILENO);
    detail::limit_this_process(more_bytes);
    detail::run_child(work, results.input());
  }
  std::string result = results.drain();
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));

  Index size = 0;
  result.copy(reinterpret_cast<char*>(&size), sizeof size);
  result.erase(0, sizeof size);
  if (result.empty() || std::ssize(result) != size) return {std::nullopt, messages.drain()};
  const bool threw = result.back() == 'e';
  result.pop_back();
  if (threw) throw FileError(result);
  return {std::move(result), messages.drain()};
}

}  // namespace mcdrop
