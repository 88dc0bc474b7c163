#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/results/folder.hpp"
#include "mcdrop/mrs/quantify/training.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/commands.hpp"
#include "mrs/evaluate/paper_page.hpp"
#include "mrs/model_source.hpp"
#include "mrs/spectrum_inputs.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

class ReproduceCommand {
 public:
  explicit ReproduceCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("reproduce", "Train Lee and Kim's network as their paper does, and draw its figures.",
                     "mcdrop-mrs reproduce spectra/ --out paper",
                     [this](const auto& common, auto& console) { run(common, console); });
    command.option("INPUT", inputs_, "Real 3 T PRESS spectra at TE 30 ms, to make worse in ten steps");
    command.option("--out", out_, "The folder for paper.html and the model").value_name("DIR").required();
    add_force(command, force_);
    models_.add_option(command, "Draw the figures for this model, and train none");
    add_count(command, "--epochs", recipe_.epochs, "Epochs");
    add_count(command, "--spectra", recipe_.spectra, "Training spectra; an eighth as many validate, and test");
    add_count(command, "--draws", draws_, "How often each real spectrum is made worse, with other noise");
  }

 private:
  void run(const tools::CommonOptions& common, tools::Console& console) {
    if (!common.team->leads()) return;
    const cpu::ThreadLimit limit(common.threads);
    tools::ResultPaths paths;
    for (const std::string& input : inputs_) paths.protect(input);
    models_.prepare(paths, common.device);
    tools::ResultsFolder folder(out_, {.tool = "reproduce", .force = force_, .inputs = paths});
    tools::Claim claim{.name = "paper", .files = {"paper.html", "paper.csv"}};
    if (!models_.is_given()) claim.files.emplace_back("paper.safetensors");
    folder.check(claim);
    const Acquisition protocol = or_defaults({});
    const BasisSet bases = models_.is_given() ? models_.model_for(protocol).bases
                                              : built_in_basis_set(*protocol.mhz, *protocol.te_ms, *protocol.sequence);
    const std::vector<Measurement> subjects = read_subjects(bases.coverage, console);
    if (console.failed) return;  // A bad input is better mended before the training than after it.

    recipe_.seed = common.seed;
    recipe_.validation_spectra = std::max<Index>(recipe_.spectra / 8, 10);
    const Model model = models_.is_given() ? models_.model_for(protocol) : train(bases, common, console);
    folder.claim(claim);
    if (!models_.is_given()) save_model(out_ / claim.files[2], model);

    PaperResults results{model, test_network(model, {.spectra = recipe_.validation_spectra, .seed = common.seed}), {}};
    if (!subjects.empty()) results.changes = changes_in(quantify_degraded(model, subjects, draws_, common.seed));

    const std::string setting = text("Model ", model.hash, " on ", recipe_.validation_spectra, " test spectra and ",
                                     subjects.size(), " real ones, each made worse ", draws_, " times.");
    std::string table;
    for (const auto& row : results.summary().rows) table += tools::csv_row(row[0], row[1], row[2]);
    write_file(out_ / claim.files[0], paper_page(results, setting, common.seed));
    write_file(out_ / claim.files[1], table);
    console.say(setting, "\n\n", results.summary().plain(), "\nWrote ", (out_ / claim.files[0]).string());
  }

  std::vector<Measurement> read_subjects(const Coverage& coverage, tools::Console& console) const {
    std::vector<Measurement> subjects;
    for (const SpectrumInput& input : name_spectra(find_study({inputs_.begin(), inputs_.end()}), console)) {
      console.attempt([&] {
        subjects.push_back(read_measurement(input.entry));
        naming(input.entry.spectrum.front(), [&] { check_covered(coverage, subjects.back().spectrum.acquisition); });
      });
    }
    return subjects;
  }

  Model train(const BasisSet& bases, const tools::CommonOptions& common, const tools::Console& console) const {
    tools::ProgressBar bar(console, "Training");
    const auto show = [&](const Progress& now) {
      bar.update(now.epoch * now.steps + now.step, now.epochs * now.steps);
    };
    return tools::with_device(common.device, [&]<class B>() {
      return train_model<B>(bases, recipe_, {.threads = common.threads, .progress = show});
    });
  }

  std::vector<std::string> inputs_;
  std::filesystem::path out_;
  bool force_ = false;
  ModelSource models_;
  TrainingRecipe recipe_ = paper_recipe();
  Index draws_ = 4;
};

void add_reproduce(tools::Tool& tool) { tool.keep<ReproduceCommand>(tool); }

}  // namespace mcdrop::mrs::tool
