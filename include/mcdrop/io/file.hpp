#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "mcdrop/core/error.hpp"

namespace mcdrop {

/// Throws a FileError that names the file, what was being done, and the cause in errno.
[[noreturn]] inline void fail_with_errno(const std::filesystem::path& path, std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  fail<FileError>(path.string(), ": cannot ", action, ": ", cause);
}

inline std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) fail<FileError>(path.string(), ": cannot read: ", error.message());
  std::string bytes(size, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(bytes.data(), std::ssize(bytes))) fail_with_errno(path, "read");
  return bytes;
}

/// A file that appears whole or not at all: it is written under a hidden name, and removed unless committed.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path target) : target_(std::move(target)), temporary_(target_) {
    static std::atomic<unsigned> serial;
    if (std::filesystem::is_directory(target_)) fail<FileError>(target_.string(), ": cannot write: it is a folder");
    temporary_.replace_filename(text(".part-", getpid(), '-', serial++, '-', target_.filename().string()));
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_with_errno(target_, "write");
  }

  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  ~PendingFile() {
    close(descriptor_);
    if (!committed_) unlink(temporary_.c_str());
  }

  /// The hidden file, for libraries that write by name. It has the target's extension.
  const std::filesystem::path& path() const { return temporary_; }

  const std::filesystem::path& target() const { return target_; }

  /// Appends.
  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0) fail_with_errno(target_, "write");
      bytes.remove_prefix(written);
    }
  }

  void commit() {
    if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno(target_, "write");
    committed_ = true;
  }

 private:
  std::filesystem::path target_, temporary_;
  int descriptor_ = -1;
  bool committed_ = false;
};

inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  PendingFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace mcdrop
