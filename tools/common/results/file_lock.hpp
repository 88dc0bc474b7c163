#pragma once

#include <filesystem>
#include <utility>

#include "mcdrop/io/file.hpp"

namespace mcdrop::tools {

/// Another process holds a lock, and the caller chose not to wait.
struct Busy : FileError {
  using FileError::FileError;
};

/// Makes processes and threads take turns. Its file exists only while it is held, or after its holder was killed, and
/// the lock itself ends with its process.
class FileLock {
 public:
  explicit FileLock(std::filesystem::path path, bool wait = true) : path_(std::move(path)) {
    do {
      if (descriptor_ >= 0) close(descriptor_);  // The last holder has removed the file that this was waiting on.
      descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
      if (descriptor_ < 0) fail_with_errno(path_, "write");
      // Any other failure means a file system without locks, on which a single run must still work.
      if (flock(descriptor_, wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(descriptor_);
        fail_on<Busy>(path_, "another process holds this lock");
      }
    } while (!is_open_at(descriptor_, path_));
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  ~FileLock() {
    unlink(path_.c_str());
    close(descriptor_);
  }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace mcdrop::tools
