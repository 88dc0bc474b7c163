#include "common/tool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>

#include "common/interrupts.hpp"
#include "common/launch.hpp"

namespace mcdrop::tools {

Option Option::required(bool whether) const { return {cli->required(whether)}; }
Option Option::value_name(const std::string& name) const { return {cli->type_name(name)}; }
Option Option::group(const std::string& heading) const { return {cli->group(heading)}; }
Option Option::show_default() const { return {cli->capture_default_str()}; }
Option Option::between(Index least, Index greatest) const {
  return {cli->check(CLI::Range(least, greatest).description(""))};
}
Option Option::one_of(const std::vector<std::string>& words) const { return {cli->check(CLI::IsMember(words))}; }
Option Option::excludes(Option other) const { return {cli->excludes(other.cli)}; }
Option Option::needs(Option other) const { return {cli->needs(other.cli)}; }
Option Option::one_word() const { return {cli->allow_extra_args(false)}; }
Option Option::list_of(const std::string& names) const {
  const auto count = static_cast<int>(std::ranges::count(names, ',')) + 1;
  return {cli->delimiter(',')->expected(count)->allow_extra_args(false)->option_text(names)};
}
bool Option::given() const { return cli->count() > 0; }
std::string Option::name() const { return cli->get_name(); }

static Option refusing_empty(CLI::Option* option) {
  return {option->check([](const std::string& value) { return value.empty() ? "expected a value, got nothing" : ""; })};
}

template <class Value>
Option Command::option(const std::string& name, Value& value, const std::string& help) const {
  return refusing_empty(cli->add_option(name, value, help));
}

#define MCDROP_OPTION_OF(Value) template Option Command::option(const std::string&, Value&, const std::string&) const
MCDROP_OPTION_OF(int);
MCDROP_OPTION_OF(Index);
MCDROP_OPTION_OF(double);
MCDROP_OPTION_OF(std::string);
MCDROP_OPTION_OF(std::filesystem::path);
MCDROP_OPTION_OF(std::optional<int>);
MCDROP_OPTION_OF(std::optional<double>);
MCDROP_OPTION_OF(std::vector<double>);
MCDROP_OPTION_OF(std::vector<std::string>);

Option Command::parsed(const std::string& name, const std::function<void(const std::string&)>& parse,
                       const std::string& help) const {
  return refusing_empty(cli->add_option_function<std::string>(
      name,
      [name, parse](const std::string& value) {
        try {
          parse(value);
        } catch (const ArgumentError& error) {
          throw CLI::ValidationError(name, error.what());
        }
      },
      help));
}

Option Command::flag(const std::string& name, bool& value, const std::string& help) const {
  return {cli->add_flag(name, value, help)};
}

Option Command::flag(const std::string& name, const std::function<void()>& given, const std::string& help) const {
  return {cli->add_flag_callback(name, given, help)};
}

Option Command::operator[](const std::string& name) const { return {cli->get_option(name)}; }

Tool::Tool(const std::string& name, const std::string& description, const std::string& example)
    : app_(std::make_shared<CLI::App>(description, name)), console_{.program = name} {
  app_->require_subcommand(1);
  add_common_options({app_.get()}, example);
}

Command Tool::command(const std::string& name, const std::string& description, const std::string& example,
                      const Action& action) {
  const Command command{app_->add_subcommand(name, description)};
  add_common_options(command, example);
  command.cli->callback([this, action] { perform(action); });
  return command;
}

int Tool::run(int argc, const char* const* argv) {
  // A file that took the number of a closed standard stream would have messages written into it.
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  Interrupts::watch();
  for (const char* word : std::span(argv, argc)) command_line_ += text(word, '\n');
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : 2;
  }
  return console_.failed ? 1 : 0;
}

void Tool::add_common_options(Command command, const std::string& example) {
  command.cli->footer("Example:\n  " + example);
  command.cli->set_version_flag("--version", console_.program + " " MCDROP_VERSION);
  for (const Option option : {
           command.option("--threads", options_.threads, "Threads (default: the cores this process may use)")
               .between(1, 4096),
           command.option("--seed", options_.seed, "The same seed gives the same result (default: 0)")
               .between(0, std::numeric_limits<Index>::max()),
           command.option("--device", options_.device.name, "Where the network runs (default: cpu)")
               .one_of({"cpu", "cuda"}),
           command.flag("--tf32", options_.device.tf32, "With --device cuda: TF32 products, for tensor cores"),
           command
               .option("--precision", options_.device.precision,
                       "auto samples in 8 bits where that is accurate enough (default: auto)")
               .one_of({"auto", "fp32"}),
           command.flag("--mpi", with_mpi_, "Share the work with a launcher's other tasks, even from a script"),
           command.flag("--no-mpi", without_mpi_, "Work alone, even under mpirun or srun").excludes(command["--mpi"]),
           command.flag("--quiet", console_.quiet, "Print only warnings and errors"),
       }) {
    option.group("Common options");
  }
}

void Tool::perform(const Action& action) {
  Launch launch(with_mpi_ || without_mpi_ ? std::optional(with_mpi_) : std::nullopt, command_line_, console_);
  options_.one_of_tasks = launch.is_cut_off();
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

}  // namespace mcdrop::tools
