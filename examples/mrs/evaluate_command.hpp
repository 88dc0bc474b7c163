#pragma once

#include <filesystem>
#include <string>

#include "mcdrop/mrs/evaluate.hpp"
#include "mrs/evaluation_page.hpp"
#include "mrs/evaluation_tables.hpp"
#include "mrs/model_source.hpp"
#include "mrs/replacing.hpp"
#include "mrs/supplied.hpp"
#include "report/progress.hpp"
#include "report/tool.hpp"

namespace mcdrop::mrs::tool {

class EvaluateCommand {
 public:
  explicit EvaluateCommand(report::Tool& tool) {
    CLI::App& command = tool.command("evaluate", "Score a model on simulated spectra that it has not seen.",
                                     "mcdrop-mrs evaluate --prior healthy --snr 10,60 --out scores",
                                     [this](const auto& common, const auto& console) { run(common, console); });
    command.add_option("--out", out_, "The folder for evaluation.html, evaluation.csv and estimates.csv")
        ->type_name("DIR")
        ->required();
    replacing_.add_option(command);
    CLI::Option* model = models_.add_option(command);
    command.add_option("--te", supplied_.te_ms, "The echo time of the shipped model, in ms (default: 30)")
        ->excludes(model);
    command.add_option("--count", options_.spectra, "Test spectra")
        ->check(count_between(2, 1'000'000))
        ->capture_default_str();
    add_passes(command, options_.passes);
    add_choice<Prior>(command, "--prior", options_.prior, prior_names,
                      "What the simulated brains are like (default: as in training)");
    add_snr(command, options_.snr);
  }

 private:
  void run(const report::CommonOptions& common, const report::Console& console) {
    const std::filesystem::path folder = out_;
    report::ResultPaths paths({});
    models_.prepare(paths);
    const auto page = paths.claim(folder / "evaluation.html");
    const auto scores = paths.claim(folder / "evaluation.csv"), estimates = paths.claim(folder / "estimates.csv");
    replacing_.check(page, "estimate against truth");
    replacing_.check(scores, "metabolite,mape,mid_range_mape");
    replacing_.check(estimates, "spectrum,snr,metabolite,truth");
    const Model& model = models_.model_for(or_defaults(supplied_));

    report::ProgressBar bar(console, "Evaluating");
    options_.seed = common.seed;
    options_.threads = common.threads;
    options_.progress = [&bar](Index done, Index total) { bar.update(done, total); };
    const Evaluation evaluation = evaluate_model(model, options_);
    bar.clear();

    const std::string setting =
        text("Model ", model.hash, " (", describe(model.info.coverage), ") on ", options_.spectra,
             " simulated spectra of the ", name_of(options_.prior.value_or(model.info.training.simulation.prior)),
             " prior, with SNR ", report::decimals(evaluation.snr.minCoeff(), 0), " to ",
             report::decimals(evaluation.snr.maxCoeff(), 0), " and ", options_.passes, " passes.");
    report::make_folder_for(page);
    write_file(scores, scores_csv(evaluation));
    write_file(estimates, estimates_csv(evaluation));
    write_file(page, evaluation_page(evaluation, setting));
    console.say(setting, "\n\n", scores_table(evaluation).plain(), "\nWrote ", page.string());
  }

  std::string out_;
  Replacing replacing_;
  Acquisition supplied_;
  ModelSource models_;
  EvaluateOptions options_;
};

}  // namespace mcdrop::mrs::tool
