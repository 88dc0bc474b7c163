#pragma once

// An error about a file starts with the file's path: "scan.nii: cut short".

#include <cerrno>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <typeinfo>

#include "mcdrop/core/error.hpp"

namespace mcdrop {

template <class Exception = FileError, class... Parts>
[[noreturn]] void fail_on(const std::filesystem::path& path, const Parts&... cause) {
  fail<Exception>(path.string(), ": ", cause...);
}

/// Throws a FileError that names the file, what was being done, and the cause in errno.
[[noreturn]] inline void fail_with_errno(const std::filesystem::path& path, std::string_view action) {
  fail_on(path, "cannot ", action, ": ", std::generic_category().message(errno));
}

/// Returns work(). If that throws, the message is prefixed with `path`, unless it already starts with it.
///
/// A wrong shape, a wrong setting or a lack of memory then comes from the file, so it becomes a FileError. An error of
/// any more specific type keeps its type and its fields, so that the caller can still choose what to do by them.
template <class Work>
decltype(auto) naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    const std::string prefix = path.string() + ": ", cause = error.what();
    const std::string message = cause.starts_with(prefix) ? cause : prefix + cause;
    const std::type_info& type = typeid(error);
    if (type == typeid(Error) || type == typeid(ShapeError) || type == typeid(ArgumentError)) throw FileError(message);
    error = Error(message);  // This replaces the message alone.
    throw;
  } catch (const std::bad_alloc&) {
    fail_on(path, "out of memory; try smaller inputs or settings, or fewer threads");
  }
}

}  // namespace mcdrop
