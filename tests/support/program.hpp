#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "mcdrop/io/file.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test {

struct Outcome {
  int status;  ///< Above 128 if a signal ended the program.
  std::string output;
  std::string errors;
};

inline std::string shell_quoted(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// Runs a program to its end, as a user would.
inline Outcome run_program(const std::filesystem::path& program, const std::vector<std::string>& arguments) {
  const Scratch streams;
  std::string command = shell_quoted(program);
  for (const std::string& argument : arguments) command += text(' ', shell_quoted(argument));
  command += " >" + shell_quoted(streams / "output") + " 2>" + shell_quoted(streams / "errors") + "; exit $?";
  // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), read_file(streams / "output"), read_file(streams / "errors")};
}

}  // namespace mcdrop::test
