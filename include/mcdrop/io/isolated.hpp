#pragma once

// Some libraries abort, print, or allocate whatever a damaged file asks for. A program may choose to run them in a
// child process, which is kept from one file to the next, since starting it takes longer than reading a header.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/errors.hpp"

namespace mcdrop {

/// Work on a file, for the child process. It must depend on its arguments alone.
struct IsolatedTask {
  using Arguments = std::array<Index, 6>;

  std::string (*run)(const std::filesystem::path&, const Arguments&) = nullptr;
  Index bytes = 0;  ///< The memory that the task may allocate. Its time limit grows with this.
  Arguments arguments{};
};

struct Isolated {
  std::optional<std::string> value;  ///< None if the task crashed, met a limit, or threw anything but an mcdrop::Error.
  std::string printed;               ///< The start of what it wrote to standard output and error.
};

namespace detail {

/// One end of a pair of sockets, which carry whole strings.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}

  /// A closed other end is ignored here, and shows in the next `receive`.
  void send(std::string_view bytes) const {
    const std::size_t size = bytes.size();
    for (std::string_view rest : {std::string_view(reinterpret_cast<const char*>(&size), sizeof size), bytes}) {
      for (ssize_t sent = 0; !rest.empty(); rest.remove_prefix(sent)) {
        sent = TEMP_FAILURE_RETRY(::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL));
        if (sent < 0) return;
      }
    }
  }

  std::optional<std::string> receive() const {
    std::size_t size = 0;
    if (!fill(reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
    std::string bytes(size, '\0');
    return fill(bytes.data(), size) ? std::optional(std::move(bytes)) : std::nullopt;
  }

 private:
  bool fill(char* to, std::size_t size) const {
    for (ssize_t got = 0; size > 0; to += got, size -= got) {
      got = TEMP_FAILURE_RETRY(read(descriptor_, to, size));
      if (got <= 0) return false;
    }
    return true;
  }

  int descriptor_;
};

inline void limit_this_process(Index more_bytes) {
  rlimit memory{};
  if (rlim_t pages = 0; std::ifstream("/proc/self/statm") >> pages && getrlimit(RLIMIT_AS, &memory) == 0) {
    memory.rlim_cur = pages * getpagesize() + more_bytes;
    setrlimit(RLIMIT_AS, &memory);
  }
  const itimerval cpu_time{{}, {2 + (more_bytes >> 24), 0}};
  setitimer(ITIMER_PROF, &cpu_time, nullptr);
}

/// The child's main loop. A request is a task, a working folder and a path. A reply is a value followed by 'v', or an
/// error's message followed by 'e'.
[[noreturn]] inline void serve(const Channel& parent) {
  for (const int end : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) std::signal(end, [](int) { _exit(1); });
  try {
    while (const std::optional<std::string> request = parent.receive()) {
      IsolatedTask task;
      request->copy(reinterpret_cast<char*>(&task), sizeof task);
      std::error_code ignored;
      std::filesystem::current_path(parent.receive().value(), ignored);
      const std::filesystem::path path = parent.receive().value();
      limit_this_process(task.bytes);
      parent.send(task.run(path, task.arguments) + 'v');
    }
  } catch (const Error& error) {
    parent.send(text(error.what(), 'e'));
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

/// The child ends with the thread that started it, and after the first task that fails, since that may have left its
/// memory in disorder.
class ChildProcess {
 public:
  ChildProcess() {
    std::array<int, 2> sockets{}, pipe{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()));
    check(pipe2(pipe.data(), O_CLOEXEC | O_NONBLOCK));
    for (int* end :
         {&sockets[0], &sockets[1], &pipe[0], &pipe[1]}) {  // Move them off 0 to 2, in case those were closed.
      close(std::exchange(*end, check(fcntl(*end, F_DUPFD_CLOEXEC, STDERR_FILENO + 2))));
    }
    id_ = check(fork());
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      constexpr int own = STDERR_FILENO + 1;
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(pipe[1], stream);
      dup2(sockets[1], own);
      closefrom(own + 1);
      serve(Channel(own));
    }
    close(sockets[1]);
    close(pipe[1]);
    socket_ = sockets[0];
    printed_ = pipe[0];
  }

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  ~ChildProcess() {
    if (is_ours()) shutdown(socket_, SHUT_RDWR);
    close(socket_);
    close(printed_);
    if (is_ours()) TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
  }

  /// False in a process that the caller has forked since: that one needs a child of its own.
  bool is_ours() const { return parent_ == getpid(); }

  Isolated run(const IsolatedTask& task, const std::filesystem::path& path) const {
    const Channel child(socket_);
    std::error_code ignored;
    child.send({reinterpret_cast<const char*>(&task), sizeof task});
    child.send(std::filesystem::current_path(ignored).native());
    child.send(path.native());
    Isolated reply{child.receive(), std::string(1 << 16, '\0')};
    reply.printed.resize(std::max<ssize_t>(read(printed_, reply.printed.data(), reply.printed.size()), 0));
    return reply;
  }

 private:
  static int check(int result) {
    if (result < 0) fail("cannot start a process to read a file: ", std::generic_category().message(errno));
    return result;
  }

  pid_t parent_ = getpid(), id_ = 0;
  int socket_ = -1, printed_ = -1;
};

inline std::atomic<bool> may_fork = false;

}  // namespace detail

/// Lets mcdrop fork a child process, with limits on its memory and time, in which GDCM decodes compressed DICOM and
/// HDF5 reads headers. A file that crashes them then gives a FileError. Without this call, mcdrop never forks.
inline void isolate_decoders(bool whether = true) { detail::may_fork = whether; }

/// Runs a task in the child process if there may be one, and otherwise here. An mcdrop::Error that it throws in the
/// child is thrown again here, as a FileError.
inline Isolated run_isolated(const IsolatedTask& task, const std::filesystem::path& path) {
  if (!detail::may_fork) return {naming(path, [&] { return task.run(path, task.arguments); }), {}};
  static std::mutex mutex;
  static std::optional<detail::ChildProcess> child;
  const std::scoped_lock lock(mutex);
  Isolated reply;
  if (child && child->is_ours()) reply = child->run(task, path);
  // Retry in a fresh child: an earlier file may be at fault.
  if (!reply.value) reply = child.emplace().run(task, path);
  if (!reply.value || reply.value->ends_with('e')) child.reset();
  if (!reply.value) return reply;
  reply.value->pop_back();
  if (!child) throw FileError(*reply.value);
  return reply;
}

}  // namespace mcdrop
