#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "support/approx.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::own_model {

TEST_CASE_FIXTURE(Workplace,
                  "basis, train, simulate and quantify serve another acquisition, with a basis of the user's") {
  succeed({"basis", "--mhz", "297.2", "--te", "20", "--sequence", "steam", "--out", "bases/all.BASIS"});
  write("mine.BASIS", replaced(content("bases/all.BASIS"), "METABO = 'Ala'", "METABO = '<b>'"));
  CHECK(mrs::read_basis(path() / "mine.BASIS").acquisition ==
        mrs::Acquisition{297.2, 4000, 20, {}, mrs::Localisation::steam});

  const Outcome trained = succeed({"train", "--basis", "mine.BASIS", "--epochs", "1", "--spectra", "256",
                                   "--validation-spectra", "32", "--out", "model.safetensors"});
  check_mentions(trained.output, {"validation", "STEAM, TE 20 ms, 297.2 MHz"});
  check_mentions(trained.errors, {"lacks Ala"});
  CHECK(content("model.safetensors").find("mine.BASIS") == std::string::npos);

  succeed({"simulate", "--basis", "mine.BASIS", "--count", "1", "--prior", "healthy", "--out", "in"});
  succeed({"quantify", "in", "--model", "model.safetensors", "--out", "out"});
  check_mentions(trained.output, {row_of(rows("out/results.csv"), "sim0000", "<b>").at("model")});
  check_mentions(content("out/sim0000.html"), {"<th>&lt;b&gt;</th>"});
}

TEST_CASE_FIXTURE(WithSpectra, "simulate gives the same spectra for the same seed, and replaces only its own files") {
  succeed({"simulate", "--count", "1", "--prior", "healthy", "--snr", "50,60", "--out", "again"});
  CHECK(content("again/sim0000.RAW") == content("in/sim0000.RAW"));
  succeed({"simulate", "--count", "1", "--prior", "healthy", "--snr", "50,60", "--out", "again", "--seed", "1"});
  CHECK(content("again/sim0000.RAW") != content("in/sim0000.RAW"));

  check_fails({"simulate", "--count", "1", "--out", "in"}, 1, {"more simulated spectra"});
  write("scans/water.H2O", "real");
  check_fails({"simulate", "--out", "scans"}, 1, {"water.H2O", "--force"});
}

TEST_CASE_FIXTURE(WithSpectra, "no command replaces a user's own file without --force") {
  for (const char* name : {"mine", "out/truth.csv", "out/sim0000.html", "out/estimates.csv"}) write(name, "precious");
  check_fails({"basis", "--out", "mine"}, 1, {"mine", "--force"});
  check_fails({"train", "--out", "mine"}, 1, {"mine", "exists"});
  check_fails({"simulate", "--out", "out"}, 1, {"truth.csv", "--force"});
  check_fails({"evaluate", "--out", "out"}, 1, {"estimates.csv", "--force"});
  check_fails({"quantify", "in/sim0000.RAW", "--out", "out"}, 1, {"sim0000.html", "--force"});
  CHECK(content("mine") == "precious");
  for (const std::string& name : list("out")) CHECK(content("out/" + name) == "precious");
  succeed({"basis", "--out", "mine", "--force"});
  succeed({"basis", "--out", "mine"});
}

TEST_CASE_FIXTURE(Workplace, "train refuses before it works") {
  write("a.BASIS", "not a basis");
  check_fails({"train", "--basis", "a.BASIS", "--out", "a.BASIS"}, 1, {"would replace an input"});
  check_fails({"train", "--basis", "a.BASIS", "--out", "m.safetensors"}, 1, {"a.BASIS", "not an LCModel .BASIS"});
  check_fails({"train", "--mhz", "3", "--out", "m.safetensors"}, 1, {"spectrometer frequency"});
  check_fails({"train", "--snr", "60,10", "--out", "m.safetensors"}, 2, {"--snr"});
  CHECK(list().size() == 1);
}

TEST_CASE_FIXTURE(Workplace, "evaluate's scores follow from the estimates that it writes") {
  const Outcome outcome = succeed({"evaluate", "--count", "20", "--passes", "4", "--prior", "healthy", "--out", "out"});
  check_mentions(outcome.output, {"20 simulated spectra of the healthy prior", "Mid-range MAPE"});
  check_mentions(content("out/evaluation.html"), {"tCho: estimate against truth", "MAPE against the number of passes"});

  std::map<std::string, double> mape, held;
  for (const Row& row : rows("out/estimates.csv")) {
    mape[row.at("metabolite")] += 100 * std::abs(std::stod(row.at("estimate")) / std::stod(row.at("truth")) - 1) / 20;
    const bool holds =
        mrs::is_within(std::stod(row.at("truth")), std::stod(row.at("low95")), std::stod(row.at("high95")));
    held[row.at("metabolite")] += holds ? 1.0 / 20 : 0;
  }
  const auto scores = rows("out/evaluation.csv");
  CHECK(scores.size() == 21);
  for (const Row& score : scores) {
    CHECK(std::stod(score.at("mape")) == Approx(mape.at(score.at("metabolite"))));
    CHECK(std::stod(score.at("coverage")) == Approx(held.at(score.at("metabolite"))));
  }
}

TEST_CASE_FIXTURE(WithSpectra, "evaluate --degrade makes a spectrum worse in ten steps, and reports a bad input") {
  write("empty.RAW");
  check_fails({"evaluate", "--degrade", "in/sim0000.RAW", "empty.RAW", "--out", "out"}, 1, {"empty.RAW"});
  check_mentions(content("out/degradation.html"), {"1 spectrum,", "Glx: change against uncertainty"});
  const auto steps = rows("out/degradation.csv");
  REQUIRE(steps.size() == 11 * 21);
  const auto last_over_first = [&](const char* column) {
    return std::stod(steps.back().at(column)) / std::stod(steps[20].at(column));
  };
  CHECK(last_over_first("snr") < 0.25);
  CHECK(last_over_first("linewidth_hz") > 1.3);
  CHECK(last_over_first("uncertainty_percent") > 1);
  CHECK(std::stod(steps.back().at("change_percent")) == Approx(100 * (last_over_first("concentration") - 1)));
  check_fails({"evaluate", "--degrade", "in", "--count", "5", "--out", "out"}, 2, {"--count"});
}

TEST_CASE_FIXTURE(WithSpectra, "tune trains with the best of its trials") {
  const Outcome tuned = succeed({"tune", "--trials", "2", "--epochs", "1", "--spectra", "128", "--validation-spectra",
                                 "32", "--prior", "healthy", "--out", "tuned.safetensors"});
  const auto line = [&](const std::string& label) {
    const std::size_t start = tuned.output.find(label) + label.size();
    return tuned.output.substr(start, tuned.output.find('\n', start) - start);
  };
  const auto error = [](const std::string& trial) { return std::stod(trial.substr(trial.find("error") + 6)); };
  CHECK(line("Best: ") == std::min(line("Trial 1: "), line("Trial 2: "),
                                   [&](const auto& a, const auto& b) { return error(a) < error(b); }));

  const mrs::Model model = mrs::load_model(path() / "tuned.safetensors");
  check_mentions(line("Best: "), {text("width ", model.network.architecture().stem.channels, ",")});
}

TEST_CASE_FIXTURE(WithSpectra, "reproduce trains the paper's network, and draws the same figures from its file") {
  succeed({"reproduce", "in/sim0000.RAW", "--epochs", "1", "--spectra", "256", "--draws", "1", "--out", "paper"});
  check_mentions(content("paper/paper.html"),
                 {"Figure 2", "GABA: change against uncertainty", "Tau: error against", "Table 1"});
  const mrs::Model model = mrs::load_model(path() / "paper/paper.safetensors");
  CHECK(model.info.training.head == mrs::Head::points);
  CHECK(model.info.training.simulation == mrs::paper_recipe().simulation);
  succeed({"reproduce", "--model", "paper/paper.safetensors", "--spectra", "256", "--out", "again"});
  CHECK(content("paper/paper.csv").starts_with(content("again/paper.csv")));
}

TEST_CASE_FIXTURE(WithSpectra, "the table and the page give intervals and flags, and no result for a misfit") {
  Random random(1);
  mrs::write_raw(path() / "in/noise.RAW", {random_signal(640, random, 5), spectrum().acquisition});
  succeed({"quantify", "in/sim0000.RAW", "in/noise.RAW", "--out", "out"});
  succeed({"quantify", "in/sim0000.RAW", "--estimator", "published", "--out", "published"});
  const auto results = rows("out/results.csv");
  const Row &naa = row_of(results, "sim0000", "NAA"), theirs = row_of(rows("published/results.csv"), "sim0000", "NAA");
  CHECK(mrs::is_within(std::stod(naa.at("concentration")), std::stod(naa.at("low95")), std::stod(naa.at("high95"))));
  CHECK(naa.at("low95") == naa.at("ratio_low95"));
  CHECK(naa.at("concentration") != theirs.at("concentration"));
  CHECK(std::stod(naa.at("network")) == Approx(std::stod(theirs.at("concentration"))));
  CHECK(theirs.at("estimator") == "published");
  CHECK(row_of(results, "sim0000", "PE").at("flag") == "prior");
  CHECK(row_of(results, "noise", "NAA").at("flag") == "misfit");
  check_mentions(content("out/sim0000.html"), {"95 % interval", "Flagged prior:"});
  check_mentions(content("out/noise.html"), {"<h2>No result</h2>", "noise alone", "<details>"});
}

}  // namespace mcdrop::test::own_model
