// The shipped model against known concentrations and against LCModel.

#include <doctest/doctest.h>

#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/formats/metabolite_aliases.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mrs/scans.hpp"
#include "support/data.hpp"
#include "tools/mrs/workplace.hpp"

namespace mcdrop::test::accuracy {

using namespace mrs;

Fid challenge_scan(const std::string& name) {
  return read_fid(data_path("mrs/" + name), {.mhz = 123.2617, .bandwidth_hz = 4000, .te_ms = 30});
}

TEST_CASE("on healthy simulations, the shipped model follows the main metabolites") {
  const Evaluation result =
      evaluate_model(shipped_model(), {.spectra = 100, .prior = Prior::healthy, .snr = Range{10, 60}});
  CHECK(is_within(result.subsets.at(0).coverage, 0.95, 0.995));  // Healthy brains are the easy part of its prior.
  CHECK(result.subsets.at(0).misfits < 0.05);
  CHECK(result.mean_mape < result.mean_published_mape);
  CHECK(result.mean_mape < 0.8 * result.mean_mid_range_mape);
  for (const Score& score : result.scores) {
    if (!index_of(std::array<std::string_view, 4>{"tNAA", "tCr", "tCho", "mI"}, score.name)) continue;
    CAPTURE(score.name);
    CHECK(score.mape < 10);
    CHECK(score.slope > 0.7);
  }
}

TEST_CASE("on spectra of known concentrations, the mean MAPE is at most 18 % and intervals hold 91-99 %" *
          needs_data()) {
  const QuantifyOptions options{.water = challenge_scan("known-truth/gaussian/water.H2O"),
                                .scaling = {.water_attenuation = 1}};
  const auto truths = read_rows(data_path("mrs/known-truth/gaussian/truth.csv"));
  REQUIRE(truths.size() == 50);
  double mape = 0;
  int values = 0, held = 0, misfits = 0;
  for (const Row& truth : truths) {
    const Fid spectrum = challenge_scan("known-truth/gaussian/" + truth.at("file") + ".RAW");
    const Quantification result = quantify(shipped_model(), spectrum, options);
    misfits += result.misfit.empty() ? 0 : 1;
    for (const auto& [column, value] : truth) {
      const std::string name = formats::canonical_name(column);
      if (!index_of(metabolite_names, name)) continue;
      const Estimate& found = result.at(name);
      mape += 100 * std::abs(found.concentration / std::stod(value) - 1) / (50 * 17);
      held += is_within(std::stod(value), found.low95, found.high95) ? 1 : 0;
      ++values;
    }
  }
  CHECK(values == 50 * 17);
  CHECK(mape <= 18);
  CHECK(is_within(1.0 * held / values, 0.91, 0.99));
  CHECK(misfits <= 2);
}

TEST_CASE("in three subjects, the shipped model agrees with LCModel" * needs_data()) {
  std::map<std::string, Amounts> lcmodel;
  for (const Row& row : read_rows(data_path("mrs/lcmodel/in-vivo.csv"))) {
    lcmodel[row.at("file")][formats::canonical_name(row.at("metabolite"))] = std::stod(row.at("conc"));
  }
  int subjects = 0;
  for (const auto& entry : lcmodel) {
    const std::string& file = entry.first;
    const Amounts& theirs = entry.second;
    QuantifyOptions options;
    if (file.ends_with("SDAT")) options.water = read_fid(data_path("mrs/in-vivo/" + replaced(file, "act", "ref")));
    const Quantification ours = quantify(shipped_model(), read_fid(data_path("mrs/in-vivo/" + file)), options);
    const auto difference = [&](std::string_view name, double amount) {
      return std::abs(ours.at(name).ratio_tcr / (amount / theirs.at("Cr+PCr")) - 1);
    };
    CAPTURE(file);
    CHECK(difference("tNAA", theirs.at("NAA+NAAG")) <= 0.15);
    CHECK(difference("tCho", theirs.at("GPC") + theirs.at("PC")) <= 0.15);
    CHECK(difference("mI", theirs.at("mI")) <= 0.25);
    CHECK(difference("Glx", theirs.at("Glu+Gln")) <= 0.35);
    if (ours.millimolar) CHECK(std::abs(ours.at("tCr").concentration / theirs.at("Cr+PCr") - 1) <= 0.2);
    CHECK(ours.quality.residual < 1.4);
    CHECK(ours.misfit == "");
    ++subjects;
  }
  CHECK(subjects == 3);
}

TEST_CASE("of the challenge's spectra, only the two that LCModel cannot fit either are misfits" * needs_data()) {
  for (int set = 1; set <= 28; ++set) {
    const Quantification result = quantify(shipped_model(), challenge_scan(text("challenge2016/dataset", set, ".RAW")));
    CAPTURE(set);
    CHECK(result.misfit.empty() == (set != 24 && set != 28));
    if (set < 24) CHECK(is_within(result.at("tNAA").ratio_tcr, 1, 2));
  }
}

TEST_CASE("real water scans and a 7 T spectrum are refused" * needs_data()) {
  const auto refusal = [](const std::string& name) {
    return error_of([&] { quantify(shipped_model(), read_fid(data_path("mrs/in-vivo/" + name))); });
  };
  check_mentions(refusal("sub-01_ses-01_PRESS_raw-ref_noID.SDAT"), {"not suppressed"});
  check_mentions(refusal("sub-02_ses-01_PRESS_raw-ref_noID.SDAT"), {"not suppressed"});
  check_mentions(refusal("svs_preprocessed.nii.gz"), {"mcdrop-mrs train --mhz 297"});
}

}  // namespace mcdrop::test::accuracy
