#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <limits>
#include <string>
#include <utility>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/io/file.hpp"

namespace mcdrop {

inline constexpr Index best_deflate_ratio = 1032;

namespace detail {

/// A place in a gzip file, with all that zlib needs to go on from it: about 40 kB.
class GzipCursor {
 public:
  GzipCursor() { check(inflateInit2(&stream_, MAX_WBITS + 16)); }
  GzipCursor(const GzipCursor& other) : in_(other.in_), out_(other.out_), state_(other.state_) {
    check(inflateCopy(&stream_, const_cast<z_stream*>(&other.stream_)));
  }
  GzipCursor& operator=(const GzipCursor&) = delete;
  ~GzipCursor() { inflateEnd(&stream_); }

  Index position() const { return out_; }
  bool damaged() const { return state_ == State::damaged; }

  /// Moves on to `end`, or as far as the file goes. What it passes is appended to `bytes`, unless that is null.
  void advance(const std::filesystem::path& path, Index end, std::string* bytes) {
    std::string input, output(block, '\0');
    stream_.avail_in = 0;
    while (out_ < end && state_ == State::reading) {
      if (stream_.avail_in == 0) {
        input = read_part(path, in_, block);
        stream_.next_in = reinterpret_cast<Bytef*>(input.data());
        stream_.avail_in = input.size();
      }
      const Index offered = stream_.avail_in, room = std::min(block, end - out_);
      stream_.next_out = reinterpret_cast<Bytef*>(output.data());
      stream_.avail_out = room;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      in_ += offered - stream_.avail_in;
      out_ += room - stream_.avail_out;
      if (bytes != nullptr) bytes->append(output, 0, room - stream_.avail_out);
      if (status == Z_STREAM_END) {  // The checksum was right. Parallel compressors write many such members.
        inflateReset(&stream_);
        if (read_part(path, in_, 2) != magic) state_ = State::ended;
      } else if (status != Z_OK) {
        state_ = State::damaged;
      }
    }
  }

  static constexpr std::string_view magic = "\x1f\x8b";

 private:
  enum class State { reading, ended, damaged };
  static constexpr Index block = 1 << 17;

  static void check(int status) {
    if (status != Z_OK) throw std::bad_alloc();
  }

  z_stream stream_{};
  Index in_ = 0, out_ = 0;
  State state_ = State::reading;
};

}  // namespace detail

/// Random access to the first `size` bytes of a plain or gzipped file. It keeps no file open.
///
/// The first read of a gzipped file goes through all of it, which verifies the checksum, and leaves evenly spaced
/// `bookmarks`. A later read inflates from the bookmark before it.
class ByteFile {
 public:
  ByteFile(std::filesystem::path path, Index size, Index bookmarks = 0)
      : path_(std::move(path)), size_(size), spacing_(divide_up(size, bookmarks + 1)), gzipped_(is_gzipped(path_)) {}

  /// Up to `size` bytes from the start, with no check of what follows.
  static std::string start_of(const std::filesystem::path& path, Index size) {
    if (!is_gzipped(path)) return read_part(path, 0, size);
    std::string bytes;
    detail::GzipCursor().advance(path, size, &bytes);
    return bytes;
  }

  /// Throws unless the file holds `size` bytes. A gzipped file is inflated only if the length in its trailer disagrees.
  void check_size() {
    const auto stored = static_cast<Index>(file_size(path_));
    if (!gzipped_) return require_size(stored);
    std::uint32_t trailer = 0;
    read_part(path_, std::max<Index>(stored - 4, 0), 4).copy(reinterpret_cast<char*>(&trailer), sizeof trailer);
    if (trailer != static_cast<std::uint32_t>(size_) || size_ / best_deflate_ratio > stored) read(0, 0);
  }

  /// Throws if the file ends early. Memory is set aside only for bytes that the file really holds.
  std::string read(Index offset, Index count) {
    if (gzipped_ && bookmarks_.empty()) return read_through(offset, count);
    std::string bytes;
    if (gzipped_) {
      detail::GzipCursor cursor = bookmarks_.at(offset / spacing_);
      cursor.advance(path_, offset, nullptr);
      cursor.advance(path_, offset + count, &bytes);
    } else {
      bytes = read_part(path_, offset, count);
    }
    if (std::ssize(bytes) < count) require_size(offset + std::ssize(bytes));
    return bytes;
  }

 private:
  static bool is_gzipped(const std::filesystem::path& path) {
    return read_part(path, 0, 3) == text(detail::GzipCursor::magic, char{Z_DEFLATED});
  }

  void require_size(Index held) const {
    if (held >= size_) return;
    fail_on(path_, "cut short or damaged: the header promises ", size_, " bytes and the file gives ", held,
            "; copy or export it again");
  }

  std::string read_through(Index offset, Index count) {
    std::string bytes;
    std::deque<detail::GzipCursor> bookmarks;
    detail::GzipCursor cursor;
    for (Index begin = 0; begin < size_ && cursor.position() == begin; begin += spacing_) {
      bookmarks.push_back(cursor);
      const Index end = std::min(begin + spacing_, size_);
      cursor.advance(path_, std::min(offset, end), nullptr);
      cursor.advance(path_, std::min(offset + count, end), &bytes);
      cursor.advance(path_, end, nullptr);
    }
    require_size(cursor.position());
    cursor.advance(path_, std::numeric_limits<Index>::max(), nullptr);
    if (cursor.damaged()) {
      fail_on(path_, "the compressed data is cut short or damaged; copy or export it again");
    }
    bookmarks_ = std::move(bookmarks);
    return bytes;
  }

  std::filesystem::path path_;
  Index size_, spacing_;
  bool gzipped_;
  std::deque<detail::GzipCursor> bookmarks_;
};

}  // namespace mcdrop
