#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mrs/tool/workplace.hpp"

namespace mcdrop::test::own_model {

TEST_CASE_FIXTURE(Workplace,
                  "basis, train, simulate and quantify serve another acquisition, with a basis of the user's") {
  succeed({"basis", "--mhz", "297.2", "--te", "20", "--sequence", "steam", "--out", "bases/all.BASIS"});
  write("mine.BASIS", replaced(content("bases/all.BASIS"), "METABO = 'Ala'", "METABO = '<b>'"));
  CHECK(mrs::read_basis(path() / "mine.BASIS").acquisition ==
        mrs::Acquisition{297.2, 4000, 20, {}, mrs::Localisation::steam});

  const Outcome trained = succeed({"train", "--basis", "mine.BASIS", "--epochs", "1", "--spectra", "256",
                                   "--validation-spectra", "32", "--out", "model.safetensors"});
  check_mentions(trained.output, {"validation loss", "STEAM, TE 20 ms, 297.2 MHz"});
  check_mentions(trained.errors, {"lacks Ala"});
  CHECK(content("model.safetensors").find("mine.BASIS") == std::string::npos);

  succeed({"simulate", "--basis", "mine.BASIS", "--count", "1", "--prior", "healthy", "--out", "in"});
  succeed({"quantify", "in", "--model", "model.safetensors", "--out", "out"});
  check_mentions(trained.output, {row_of(rows("out/results.csv"), "sim0000", "<b>").at("model")});
  check_mentions(content("out/sim0000.html"), {"<th>&lt;b&gt;</th>", "not validated in vivo"});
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
  check_fails({"train", "--out", "mine"}, 1, {"mine", "--force"});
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
  check_mentions(content("out/evaluation.html"), {"tCho: estimate against truth"});

  std::map<std::string, double> mape;
  for (const Row& row : rows("out/estimates.csv")) {
    mape[row.at("metabolite")] += 100 * std::abs(std::stod(row.at("estimate")) / std::stod(row.at("truth")) - 1) / 20;
  }
  const auto scores = rows("out/evaluation.csv");
  CHECK(scores.size() == 21);
  for (const Row& score : scores) {
    CHECK(std::stod(score.at("mape")) == doctest::Approx(mape.at(score.at("metabolite"))));
  }
}

}  // namespace mcdrop::test::own_model
