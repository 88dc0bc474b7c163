#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include "common/console.hpp"
#include "common/device.hpp"
#include "common/interrupts.hpp"
#include "common/launch.hpp"
#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

/// The options that every command of every tool takes.
struct CommonOptions {
  int threads = 0;  ///< 0 stands for the cores that this process may use.
  std::uint64_t seed = 0;
  Device device{};
  const Team* team = &alone;  ///< Every member runs the command. An exception that leaves it ends them all.
};

/// A program made of commands. It exits with 2 for a wrong command line and with 1 for any other failure.
class Tool {
 public:
  Tool(const std::string& name, const std::string& description, const std::string& example)
      : app_(description, name), console_{.program = name} {
    app_.require_subcommand(1);
    add_common_options(app_, example);
  }

  /// Adds a command, to which the caller adds options. `action` runs once they are parsed.
  CLI::App& command(const std::string& name, const std::string& description, const std::string& example,
                    const std::function<void(const CommonOptions&, Console&)>& action) {
    CLI::App& command = *app_.add_subcommand(name, description);
    add_common_options(command, example);
    command.callback([this, action] { perform(action); });
    return command;
  }

  /// The whole of `main`.
  int run(int argc, const char* const* argv) {
    Interrupts::watch();
    for (const char* word : std::span(argv, argc)) command_line_ += text(word, '\n');
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    return console_.failed ? 1 : 0;
  }

 private:
  void add_common_options(CLI::App& app, const std::string& example) {
    const std::string group = "Common options";
    app.footer("Example:\n  " + example);
    app.set_version_flag("--version", console_.program + " " MCDROP_VERSION);
    app.add_option("--threads", options_.threads, "Threads (default: the cores this process may use)")
        ->check(CLI::Range(1, 4096).description(""))
        ->group(group);
    app.add_option("--seed", options_.seed, "The same seed gives the same result (default: 0)")
        ->check(CLI::Range(std::int64_t{0}, std::numeric_limits<std::int64_t>::max()).description(""))
        ->group(group);
    app.add_option("--device", options_.device.name, "Where the network runs (default: cpu)")
        ->check(CLI::IsMember({"cpu", "cuda"}))
        ->group(group);
    app.add_flag("--tf32", options_.device.tf32, "With --device cuda: TF32 products, for tensor cores")->group(group);
    app.add_flag("--quiet", console_.quiet, "Print only warnings and errors")->group(group);
  }

  void perform(const std::function<void(const CommonOptions&, Console&)>& action) {
    Launch launch(command_line_, console_);
    options_.team = &launch.team();
    if (!launch.team().leads()) console_.program += text(" (process ", launch.team().rank(), ')');
    if (options_.threads == 0) options_.threads = launch.threads();
    bool in_step = false;
    console_.attempt([&] {
      try {
        open(options_.device);
        action(options_, console_);
        in_step = true;
      } catch (const Cancelled&) {
        in_step = true;  // The whole team stops at the same step.
        if (launch.team().leads()) throw;
      }
    });
    launch.end(in_step);
  }

  CLI::App app_;
  Console console_;
  CommonOptions options_;
  std::string command_line_;
};

}  // namespace mcdrop::tools
