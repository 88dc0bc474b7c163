#pragma once

#include <unistd.h>

#include <exception>
#include <iostream>
#include <new>
#include <string>

#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

/// What a tool tells its user, and whether anything has gone wrong so far.
struct Console {
  std::string program;
  std::ostream* output = &std::cout;
  std::ostream* errors = &std::cerr;
  bool terminal = isatty(STDERR_FILENO) != 0;  ///< Whether `errors` can redraw a line.
  bool quiet = false;
  bool failed = false;

  /// A line about the work, unless the user asked for quiet.
  void say(const auto&... parts) const {
    if (!quiet) *output << text(parts...) << std::endl;
  }

  /// Something that the user should know even when quiet.
  void warn(const auto&... parts) const { *errors << program << ": " << text(parts...) << std::endl; }

  /// Runs `work`. What it throws is reported and sets `failed`, so that the caller may go on to the next input.
  void attempt(const auto& work) {
    try {
      work();
    } catch (const std::bad_alloc&) {
      report("out of memory; try smaller inputs or settings, or fewer threads");
    } catch (const std::exception& error) {
      report(error.what());
    }
  }

  void report(std::string_view cause) {
    warn("error: ", cause);
    failed = true;
  }
};

}  // namespace mcdrop::tools
