#pragma once

// A program made of commands. CLI11 parses the command line, but only tool.cpp includes it, since it is slow to
// compile.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/console.hpp"
#include "mcdrop/core/team.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace mcdrop::tools {

/// Where a command's network runs.
struct DeviceChoice {
  std::string name = "cpu";  ///< Or "cuda".
  bool tf32 = false;
  std::string precision = "auto";  ///< Or "fp32". `precision_of` in device.hpp makes it a sampling option.
};

/// Gets the device ready, or says why it cannot be used.
void open(const DeviceChoice& device);

/// The options that every command of every tool takes.
struct CommonOptions {
  int threads = 0;  ///< 0 stands for the cores that this process may use.
  std::uint64_t seed = 0;
  DeviceChoice device{};
  const Team* team = &alone;  ///< Every member runs the command. An exception that leaves it ends them all.
  bool one_of_tasks = false;  ///< Whether a launcher started other tasks too, which this process cannot talk to.
};

/// A handle to an option of a command. Each setting gives the handle back, so that settings can be chained.
struct Option {
  CLI::Option* cli = nullptr;

  Option required(bool whether = true) const;
  Option value_name(const std::string& name) const;  ///< What stands for the value in --help, such as DIR.
  Option group(const std::string& heading) const;
  Option show_default() const;
  Option between(Index least, Index greatest) const;
  Option one_of(const std::vector<std::string>& words) const;
  Option excludes(Option other) const;
  Option needs(Option other) const;
  /// Makes an option that fills a vector take one word each time it is given.
  Option one_word() const;
  /// Makes an option that fills a vector take as many values, between commas, as `names` has: "GM,WM,CSF".
  Option list_of(const std::string& names) const;

  bool given() const;
  std::string name() const;
};

/// A handle to a command. A name without dashes is that of a positional argument. An empty value is always refused, so
/// that an unset shell variable does not pass for an option that was left out.
struct Command {
  CLI::App* cli;

  /// tool.cpp lists the types that `Value` may be.
  template <class Value>
  Option option(const std::string& name, Value& value, const std::string& help) const;

  /// `parse` is called with each value. An ArgumentError from it counts as a wrong command line.
  Option parsed(const std::string& name, const std::function<void(const std::string&)>& parse,
                const std::string& help) const;

  Option flag(const std::string& name, bool& value, const std::string& help) const;
  Option flag(const std::string& name, const std::function<void()>& given, const std::string& help) const;

  Option operator[](const std::string& name) const;
};

/// It exits with 2 for a wrong command line, and with 1 for any other failure.
class Tool {
 public:
  using Action = std::function<void(const CommonOptions&, Console&)>;

  Tool(const std::string& name, const std::string& description, const std::string& example);

  /// Adds a command, to which the caller adds options. `action` runs once they are parsed.
  Command command(const std::string& name, const std::string& description, const std::string& example,
                  const Action& action);

  /// Makes an object that lives as long as the tool, such as one that holds the values of a command's options.
  template <class State, class... Arguments>
  State& keep(Arguments&... arguments) {
    return *static_cast<State*>(kept_.emplace_back(std::make_shared<State>(arguments...)).get());
  }

  /// The whole of `main`.
  int run(int argc, const char* const* argv);

 private:
  void add_common_options(Command command, const std::string& example);
  void perform(const Action& action);

  std::shared_ptr<CLI::App> app_;
  std::vector<std::shared_ptr<void>> kept_;
  Console console_;
  CommonOptions options_;
  std::string command_line_;
  bool with_mpi_ = false, without_mpi_ = false;
};

}  // namespace mcdrop::tools
