#include <filesystem>
#include <string>

#include "common/results.hpp"
#include "mcdrop/io/hash.hpp"
#include "mcdrop/mrs/quantify/interval_calibration.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mrs/commands.hpp"
#include "mrs/options.hpp"

namespace mcdrop::mrs::tool {

class CalibrateCommand {
 public:
  explicit CalibrateCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("calibrate", "Calibrate a model's intervals anew, without training it again.",
                     "mcdrop-mrs calibrate old.safetensors --out new.safetensors",
                     [this](const auto& common, const auto& console) { run(common, console); });
    command.option("MODEL", model_, "A model from `train`, of any release").required();
    command.option("--out", out_, "The model to write").value_name("MODEL.safetensors").required();
    command.flag("--force", force_, "Replace a file that is in the way");
    command.option("--count", options_.spectra, "Simulated spectra")
        .between(CalibrateOptions::least_spectra, 1'000'000)
        .show_default();
  }

 private:
  void run(const tools::CommonOptions& common, const tools::Console& console) {
    if (!common.team->leads()) return;
    tools::ResultPaths paths;
    paths.protect(model_);
    if (std::filesystem::exists(paths.claim(out_)) && !force_) {
      fail<FileError>(out_, ": exists; choose another --out, or add --force");
    }
    const cpu::ThreadLimit limit(common.threads);
    Model model = load_model(model_);
    tools::make_folder_for(out_);
    tools::ProgressBar bar(console, "Calibrating");
    options_.progress = shown_on(bar);
    calibrate(model, options_);
    bar.clear();
    const std::string bytes = encode_model(model);
    write_file(out_, bytes);
    console.say("Wrote ", out_, ": model ", digest(bytes), " for ", describe(model.info.coverage));
  }

  std::string model_, out_;
  bool force_ = false;
  CalibrateOptions options_;
};

void add_calibrate(tools::Tool& tool) { tool.keep<CalibrateCommand>(tool); }

}  // namespace mcdrop::mrs::tool
