#include <filesystem>
#include <string>
#include <vector>

#include "common/results/folder.hpp"
#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mrs/commands.hpp"
#include "mrs/evaluate/degradation_page.hpp"
#include "mrs/evaluate/evaluation_page.hpp"
#include "mrs/model_source.hpp"
#include "mrs/spectrum_inputs.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

class EvaluateCommand {
 public:
  explicit EvaluateCommand(tools::Tool& tool) {
    const tools::Command command =
        tool.command("evaluate", "Score a model on simulated spectra, or on real ones that are made worse.",
                     "mcdrop-mrs evaluate --prior healthy --snr 10,60 --out scores",
                     [this](const auto& common, auto& console) { run(common, console); });
    command.option("--out", out_, "The folder for the page and the tables").value_name("DIR").required();
    add_force(command, force_);
    models_.add_option(command, "A model from `train` (default: the shipped one)");
    add_estimator(command, options_.estimator);
    add_passes(command, options_.passes);
    tools::Option degrade =
        command.option("--degrade", inputs_, "Add noise and broadening to these spectra, in ten steps")
            .value_name("INPUT");
    command.option("--count", options_.spectra, "Test spectra").between(2, 1'000'000).show_default().excludes(degrade);
    add_choice<Prior>(command, "--prior", options_.prior, prior_names,
                      "What the simulated brains are like (default: as in training)")
        .excludes(degrade);
    add_snr(command, options_.snr).excludes(degrade);

    const std::string group = "For files that do not state them";
    add_acquisition(command, supplied_, group);
    command.option("--bandwidth", supplied_.bandwidth_hz, "Spectral width in Hz").group(group).needs(degrade);
  }

 private:
  void run(const tools::CommonOptions& common, tools::Console& console) {
    if (!common.team->leads()) return;
    validate(supplied_);
    const cpu::ThreadLimit limit(common.threads);
    options_.seed = common.seed;
    inputs_.empty() ? on_simulations(common.device, console) : on_degraded(common.device, console);
  }

  tools::ResultsFolder results() const { return {out_, {.tool = "evaluate", .force = force_, .inputs = paths_}}; }

  void on_simulations(const tools::DeviceChoice& device, const tools::Console& console) {
    models_.prepare(paths_, device);
    const tools::Claim claim{.name = "evaluation", .files = {"evaluation.html", "evaluation.csv", "estimates.csv"}};
    results().check(claim);
    const auto page = out_ / claim.files[0], scores = out_ / claim.files[1], estimates = out_ / claim.files[2];
    const Model& model = models_.model_for(or_defaults(supplied_));
    const Coverage& own = model.info.coverage;
    check_covered(own, supplied_.completed_by({.mhz = own.low_mhz, .te_ms = own.te_ms, .sequence = own.sequence}));

    tools::ProgressBar bar(console, "Evaluating");
    options_.progress = shown_on(bar);
    const Evaluation evaluation = evaluate_model(model, options_);
    bar.clear();

    const std::string setting =
        text("Model ", model.hash, " (", describe(model.info.coverage), ") on ", options_.spectra,
             " simulated spectra of the ", name_of(options_.prior.value_or(model.info.training.simulation.prior)),
             " prior, with SNR ", tools::decimals(evaluation.snr.minCoeff(), 0), " to ",
             tools::decimals(evaluation.snr.maxCoeff(), 0), ", ", describe_estimator());
    results().claim(claim);
    write_file(scores, scores_csv(evaluation));
    write_file(estimates, estimates_csv(evaluation));
    write_file(page, evaluation_page(evaluation, setting));
    console.say(setting, "\n\n", scores_table(evaluation).plain(), '\n', subsets_table(evaluation).plain(), '\n',
                agreement_table(evaluation.by_uncertainty, evaluation.by_interval).plain(), "\nWrote ", page.string());
  }

  void on_degraded(const tools::DeviceChoice& device, tools::Console& console) {
    const auto spectra = name_spectra(find_study({inputs_.begin(), inputs_.end()}, {.supplied = supplied_}), console);
    for (const std::string& input : inputs_) paths_.protect(input);
    models_.prepare(paths_, device);
    const tools::Claim claim{.name = "degradation", .files = {"degradation.html", "degradation.csv"}};
    results().check(claim);
    const auto page = out_ / claim.files[0], table = out_ / claim.files[1];

    tools::ProgressBar bar(console, "Degrading");
    std::vector<std::string> names;
    std::vector<Degraded> series;
    Index done = 0;
    for (const SpectrumInput& input : spectra) {
      console.attempt([&] {
        series.push_back(asking_for_settings([&] { return degrade(input.entry); }));
        names.push_back(input.name);
      });
      bar.update(++done, std::ssize(spectra));
    }
    bar.clear();
    if (series.empty()) fail<ArgumentError>("--degrade: no spectrum could be used");

    const Changes changes = changes_in(series);
    const std::string setting = text(series.size(), series.size() == 1 ? " spectrum" : " spectra",
                                     ", each made worse in ", degradation_steps, " steps, with ", describe_estimator());
    results().claim(claim);
    write_file(table, degradation_csv(names, series));
    write_file(page, degradation_page(changes, setting));
    console.say(setting, "\n\n", changes_table(changes).plain(), '\n',
                agreement_table(changes.by_uncertainty, changes.by_interval).plain(), "\nWrote ", page.string());
  }

  Degraded degrade(const StudyEntry& entry) {
    const Measurement scans = read_measurement(entry, supplied_);
    const QuantifyOptions options{
        .water = scans.water, .passes = options_.passes, .seed = options_.seed, .estimator = options_.estimator};
    return naming(entry.spectrum.front(), [&] {
      const Model& model = models_.model_for(scans.spectrum.acquisition);
      return quantify_degraded(model, scans.spectrum, options);
    });
  }

  std::string describe_estimator() const {
    return text(options_.passes, " passes and the ", name_of(options_.estimator), " estimator.");
  }

  std::filesystem::path out_;
  std::vector<std::string> inputs_;
  bool force_ = false;
  tools::ResultPaths paths_;
  Acquisition supplied_;
  ModelSource models_;
  EvaluateOptions options_;
};

void add_evaluate(tools::Tool& tool) { tool.keep<EvaluateCommand>(tool); }

}  // namespace mcdrop::mrs::tool
