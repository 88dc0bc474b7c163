#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace mcdrop {

/// The base of everything that mcdrop throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Tensors whose shapes do not fit an operation.
struct ShapeError : Error {
  using Error::Error;
};

/// A setting outside its range.
struct ArgumentError : Error {
  using Error::Error;
};

/// A file that cannot be read or written, or that does not hold what it should.
struct FileError : Error {
  using Error::Error;
};

/// A training whose loss or weights are no longer finite.
struct Diverged : Error {
  using Error::Error;
};

/// Work that ended early because its caller asked for that.
struct Cancelled : Error {
  using Error::Error;
};

namespace detail {

/// Builds a text. Its members are not inlined, since a stream's are large and hundreds of messages use them.
class TextStream {
 public:
  [[gnu::noinline]] TextStream() { stream_.imbue(std::locale::classic()); }
  [[gnu::noinline]] ~TextStream() = default;

  template <class Part>
  [[gnu::noinline]] void add(const Part& part) {
    stream_ << part;
  }
  [[gnu::noinline]] void add(const char* part) { stream_ << part; }
  [[gnu::noinline]] std::string str() const { return stream_.str(); }

 private:
  std::ostringstream stream_;
};

}  // namespace detail

/// The parts, streamed one after another. The user's locale changes no number.
template <class... Parts>
std::string text(const Parts&... parts) {
  detail::TextStream stream;
  (stream.add(parts), ...);
  return stream.str();
}

template <class Exception = Error, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Exception(text(parts...));
}

}  // namespace mcdrop
