// The fit and a stored model against known concentrations and against LCModel.

#include <doctest/doctest.h>

#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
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

TEST_CASE("on healthy simulations, a stored model follows the main metabolites") {
  const Evaluation result =
      evaluate_model(stored_model(), {.spectra = 100, .prior = Prior::healthy, .snr = Range{10, 60}});
  CHECK(is_within(result.subsets.at(0).coverage, 0.95, 0.995));  // Healthy brains are the easy part of its prior.
  CHECK(result.subsets.at(0).misfits < 0.05);
  // The network learnt these very ranges, which the fit's prior knows only as one kind of brain among six.
  CHECK(result.mean_mape < 1.05 * result.mean_published_mape);
  CHECK(result.mean_mape < 0.8 * result.mean_mid_range_mape);
  for (const Score& score : result.scores) {
    if (!index_of(std::array<std::string_view, 4>{"tNAA", "tCr", "tCho", "mI"}, score.name)) continue;
    CAPTURE(score.name);
    CHECK(score.mape < 10);
    CHECK(score.slope > 0.7);
  }
}

TEST_CASE("on spectra of known concentrations, the mean MAPE is at most 21 % and intervals hold 91-99 %" *
          needs_data()) {
  const QuantifyOptions options{.water = challenge_scan("known-truth/gaussian/water.H2O"),
                                .scaling = {.water_attenuation = 1}};
  const auto truths = read_rows(data_path("mrs/known-truth/gaussian/truth.csv"));
  REQUIRE(truths.size() == 50);
  double mape = 0;
  int values = 0, held = 0, misfits = 0;
  for (const Row& truth : truths) {
    const Fid spectrum = challenge_scan("known-truth/gaussian/" + truth.at("file") + ".RAW");
    const Quantification result = quantify(spectrum, options);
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
  CHECK(mape <= 21);
  CHECK(is_within(1.0 * held / values, 0.91, 0.99));
  CHECK(misfits <= 2);
}

TEST_CASE("in three subjects, the fit agrees with LCModel" * needs_data()) {
  std::map<std::string, Amounts> lcmodel;
  for (const Row& row : read_rows(data_path("mrs/lcmodel/in-vivo.csv"))) {
    lcmodel[row.at("file")][formats::canonical_name(row.at("metabolite"))] = std::stod(row.at("conc"));
  }
  int subjects = 0;
  for (const auto& entry : lcmodel) {
    const std::string& file = entry.first;
    const Amounts& theirs = entry.second;
    QuantifyOptions options{.scaling = unrelaxed};  // LCModel corrected only the water.
    if (file.ends_with("SDAT")) options.water = read_fid(data_path("mrs/in-vivo/" + replaced(file, "act", "ref")));
    const Quantification ours = quantify(read_fid(data_path("mrs/in-vivo/" + file)), options);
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

TEST_CASE("of the challenge's spectra, only one with a ruinous artefact is a misfit" * needs_data()) {
  for (int set = 1; set <= 28; ++set) {
    const Quantification result = quantify(challenge_scan(text("challenge2016/dataset", set, ".RAW")));
    CAPTURE(set);
    CHECK(result.misfit.empty() == (set != 24));
    if (set > 24) CHECK(is_within(result.at("tCho").ratio_tcr, 0.5, 0.85));  // A tumour; set 28 has strong fat too.
    if (set < 24) CHECK(is_within(result.at("tNAA").ratio_tcr, 1, 2));
  }
}

TEST_CASE(
    "on the challenge's sets 1 to 21, the five main signals have an error of at most 6.5 %, or 5.5 % with its basis" *
    needs_data()) {
  const BasisSet own = basis_set(read_basis(data_path("mrs/basis/press3T_30ms.BASIS"), {.te_ms = 30}));
  for (const BasisSet* basis : {static_cast<const BasisSet*>(nullptr), &own}) {
    double mape = 0;
    int held = 0;
    for (const Row& truth : read_rows(data_path("mrs/challenge2016/truth.csv"))) {
      const std::string file = truth.at("file");
      const Quantification result = quantify(challenge_scan("challenge2016/" + file + ".RAW"),
                                             {.water = challenge_scan("challenge2016/" + file + ".H2O"),
                                              .scaling = {29697, 1.0, 1 / 1.206},
                                              .basis = basis});
      const auto holds = [&](const char* name) {
        return is_within(std::stod(truth.at(name)), result.at(name).low95, result.at(name).high95);
      };
      for (const char* name : {"tNAA", "tCr", "tCho", "mI", "Glx"}) {
        mape += 100 * std::abs(result.at(name).concentration / std::stod(truth.at(name)) - 1) / (21 * 5);
        held += holds(name) ? 1 : 0;
      }
      CAPTURE(file);
      if (file == "dataset7" || file == "dataset8") CHECK(holds("GABA"));  // Doubled, and absent.
      if (file == "dataset9" || file == "dataset10") CHECK(holds("GSH"));
    }
    CHECK(is_within(mape, 1, basis != nullptr ? 5.5 : 6.5));
    CHECK(held >= 0.9 * 21 * 5);
  }
}

TEST_CASE("two healthy adults have a like creatine, which a broader water scan does not move" * needs_data()) {
  std::vector<double> creatine;
  for (const char* subject : {"01", "02"}) {
    const std::string stem = data_path(text("mrs/sites/philips-te35/sub-", subject, "_PRESS_35_"));
    const Fid spectrum = read_fid(stem + "act.sdat");
    Fid water = read_fid(stem + "ref.sdat");
    creatine.push_back(quantify(spectrum, {.water = water}).at("tCr").prior_free);
    water.samples.array() *= lorentzian(0, 4, water.samples.size(), water.bandwidth_hz()).array();
    CHECK(std::abs(quantify(spectrum, {.water = water}).at("tCr").prior_free / creatine.back() - 1) < 0.03);
    CHECK(is_within(creatine.back(), 6, 11));
  }
  CHECK(is_within(creatine[0] / creatine[1], 1 / 1.22, 1.22));
}

TEST_CASE("real water scans are refused" * needs_data()) {
  const auto refusal = [](const std::string& name) {
    return error_of([&] { quantify(read_fid(data_path("mrs/in-vivo/" + name))); });
  };
  check_mentions(refusal("sub-01_ses-01_PRESS_raw-ref_noID.SDAT"), {"not suppressed"});
  check_mentions(refusal("sub-02_ses-01_PRESS_raw-ref_noID.SDAT"), {"not suppressed"});
}

TEST_CASE("real brains of three more sites, at 3 and 7 T and at an SNR of 3, get results" * needs_data()) {
  for (const char* name : {"sites/siemens-acc/acc.rda", "sites/cmrr-7t/steam.RAW", "in-vivo/svs_preprocessed.nii.gz",
                           "sites/siemens-tissue/gray_ws.rda", "sites/siemens-tissue/white_ws.rda"}) {
    const Quantification result = quantify(read_fid(data_path(text("mrs/", name))));
    INFO(std::string(name));
    CHECK(result.misfit == "");
    CHECK(result.quality.residual < 1.5);
  }
  const Quantification phantom = quantify(read_fid(data_path("mrs/sites/philips-phantom/phantom.dcm")));
  CHECK(phantom.misfit == "");
  CHECK(phantom.at("Cho").concentration > 0.8 * phantom.at("tCho").concentration);
}

TEST_CASE("on realistic adults, the five main signals have a mean error of at most 5.5 %" * needs_data()) {
  const std::string folder = data_path("mrs/realistic/press-3t-te30");
  std::vector<double> errors;
  for (const Row& truth : read_rows(folder + ".truth.csv")) {
    if (truth.at("kind") != "adult") continue;
    const std::string file = folder + '/' + truth.at("file") + ".nii.gz";
    const Quantification result = quantify(
        read_fid(file), {.water = read_fid(replaced(file, "_svs", "_mrsref")), .scaling = {.water_attenuation = 1}});
    const auto mm = [&](const char* name) { return std::stod(truth.at(name)); };
    for (const auto& [name, amount] : Amounts{{"tNAA", mm("NAA") + mm("NAAG")},
                                              {"tCr", mm("Cr") + mm("PCr")},
                                              {"tCho", mm("GPC") + mm("PC")},
                                              {"mI", mm("mI")},
                                              {"Glx", mm("Glu") + mm("Gln")}}) {
      errors.push_back(std::abs(result.at(name).concentration / amount - 1));
    }
  }
  REQUIRE(errors.size() == 5 * 48);
  CHECK(Eigen::VectorXd::Map(errors.data(), std::ssize(errors)).mean() <= 0.055);
}

}  // namespace mcdrop::test::accuracy
