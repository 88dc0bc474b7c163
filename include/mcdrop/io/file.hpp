#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <limits>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// Up to `size` bytes from `offset` on, as they are stored.
inline std::string read_part(const std::filesystem::path& path, Index offset, Index size) {
  std::error_code error;
  static_cast<void>(file_size(path, error));  // This refuses a folder or a pipe, which could be opened.
  if (error) fail_on(path, "cannot read: ", error.message());
  std::ifstream stream(path, std::ios::binary | std::ios::ate);
  if (!stream) fail_with_errno(path, "read");
  const Index held = stream.tellg();
  std::string bytes(std::clamp<Index>(held - offset, 0, size), '\0');
  if (!stream.seekg(offset).read(bytes.data(), std::ssize(bytes))) fail_with_errno(path, "read");
  return bytes;
}

inline std::string read_file(const std::filesystem::path& path) {
  return read_part(path, 0, std::numeric_limits<Index>::max());
}

/// Whether an open file is still the one at `path`.
inline bool is_open_at(int descriptor, const std::filesystem::path& path) {
  struct stat opened {
  }, named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// The path that a chain of symbolic links ends at, whether or not a file is there.
inline std::filesystem::path behind_links(std::filesystem::path path) {
  std::error_code unreadable;
  for (int links = 0; is_symlink(path, unreadable); ++links) {
    if (links == 40) fail_on(path, "cannot write: its links form a loop");
    path = path.parent_path() / read_symlink(path);
  }
  return path;
}

/// A file that appears whole or not at all: it is written under a hidden name, and removed unless committed. It stays
/// locked until then, which distinguishes it from the leftover of a killed process. It takes the permissions of any
/// file that it replaces.
class PendingFile {
 public:
  static constexpr std::string_view prefix = ".part-";

  explicit PendingFile(std::filesystem::path target) : target_(std::move(target)), temporary_(target_) {
    static unsigned serial = 0;
    if (std::filesystem::is_directory(target_)) fail_on(target_, "cannot write: it is a folder");
    const std::scoped_lock lock(open_files().mutex);
    do {  // Another machine's process may have the same ID, or take the file for a leftover before it is locked.
      if (descriptor_ >= 0) close(descriptor_);
      temporary_.replace_filename(text(prefix, getpid(), '-', serial++, '-', target_.filename().string()));
      descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor_ < 0 && errno != EEXIST) fail_with_errno(target_, "write");
      flock(descriptor_, LOCK_EX);
    } while (!is_open_at(descriptor_, temporary_));
    open_files().paths.insert(temporary_);
    // Until the commit it stays writable, for libraries that open it by name.
    if (struct stat replaced{}; stat(target_.c_str(), &replaced) == 0)
      mode_ = replaced.st_mode & 0777, fchmod(descriptor_, *mode_ | S_IRUSR | S_IWUSR);
  }

  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  ~PendingFile() {
    close(descriptor_);
    const std::scoped_lock lock(open_files().mutex);
    if (!committed_) unlink(temporary_.c_str());
    open_files().paths.erase(temporary_);
  }

  /// For a process that is about to end without unwinding: removes every pending file, and lets no thread make another
  /// while the lock is held.
  [[nodiscard]] static std::unique_lock<std::mutex> discard_all() {
    std::unique_lock lock(open_files().mutex);
    for (const auto& path : open_files().paths) unlink(path.c_str());
    return lock;
  }

  /// Removes the pending files that killed processes have left in a folder.
  static void discard_leftovers(const std::filesystem::path& folder) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
      const std::string name = entry.path().filename();
      const auto parts = split(name, '-');
      if (!name.starts_with(prefix) || parts.size() < 4 || !parse_number<int>(parts[1]) || !parse_number<int>(parts[2]))
        continue;
      const int descriptor = open(entry.path().c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
      if (descriptor < 0) continue;
      if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) unlink(entry.path().c_str());
      close(descriptor);
    }
  }

  /// The hidden file, for libraries that write by name. It has the target's extension.
  const std::filesystem::path& path() const { return temporary_; }

  const std::filesystem::path& target() const { return target_; }

  /// Adds the bytes at the end of the file.
  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0) fail_with_errno(target_, "write");
      bytes.remove_prefix(written);
    }
  }

  void commit() {
    if (mode_) fchmod(descriptor_, *mode_);
    if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno(target_, "write");
    committed_ = true;
  }

 private:
  struct OpenFiles {
    std::mutex mutex;
    std::set<std::filesystem::path> paths;
  };

  static OpenFiles& open_files() {
    static OpenFiles files;
    return files;
  }

  std::filesystem::path target_, temporary_;
  int descriptor_ = -1;
  std::optional<mode_t> mode_;
  bool committed_ = false;
};

inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  PendingFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace mcdrop
