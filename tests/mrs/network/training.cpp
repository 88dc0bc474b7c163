#include "mcdrop/mrs/quantify/training.hpp"

#include <doctest/doctest.h>

#include "mcdrop/io/hash.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mrs/scans.hpp"
#include "support/approx.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test::training {

using namespace mrs;

const TrainingRecipe brief{
    .simulation = {.prior = Prior::healthy, .snr = Range{20, 60}, .left_out = {MacromoleculeSource::birch}},
    .epochs = 2,
    .spectra = 6000,
    .validation_spectra = 64,
    .batch = 32,
    .seed = 3,
    .architecture = {
        .stem = {48, 8}, .stem_kernel = 15, .blocks = {{48, 2}}, .kernel = 3, .hidden = {200, 200}, .dropout = 0.01}};

/// A user's basis that lacks most metabolites, adds one, and has its own macromolecules.
BasisSet own_bases() {
  const Scanner& scanner = philips();
  Basis basis{scanner.basis().acquisition, 1};
  for (const char* name : {"NAA", "Cr", "GPC"}) basis.metabolites.push_back({name, scanner.basis().at(name)});
  basis.metabolites.push_back({"Suc", scanner.line(2.39, 4).array() * (-std::numbers::pi * scanner.seconds()).exp()});
  basis.macromolecules = {{"MM09", scanner.line(0.9, 3, 20)}, {"Mac", 1e-6 * scanner.macromolecules()}};
  return basis_set(basis);
}

const Model& own_model() {
  static const Model model = train_model(own_bases(), brief, {.threads = 1});
  return model;
}

/// The model's file, with one entry of its metadata changed.
std::string edited(const std::string& key, std::string_view from, std::string_view to) {
  Archive archive = decode_safetensors(encode_model(own_model()));
  archive.metadata.at(key) = replaced(archive.metadata.at(key), from, to);
  return encode_safetensors(archive);
}

TEST_CASE("a user's macromolecules are taken whole, at unit area") {
  CHECK(own_bases().macromolecules[0].real() == Approx(1).epsilon(0.02));
  CHECK(own_bases().grid.absorption(own_bases().macromolecules)[140] > 0.02);  // At 3.1 ppm, far from MM09.
}

TEST_CASE("a brief training on a user's basis beats answering mid-range") {
  const Evaluation result = evaluate_model(own_model(), {.spectra = 200, .passes = 4, .threads = 1});
  REQUIRE(result.scores.size() == 7);
  for (const Score& score : result.scores) {
    CAPTURE(score.name);
    CHECK(score.mape < 0.7 * score.mid_range_mape);
    CHECK(score.published_mape < 0.7 * score.mid_range_mape);
    CHECK(score.slope > 0.5);
  }
  CHECK(result.scores[0].mid_range_mape == Approx(100 * (12.25 / result.truth.col(0).array() - 1).abs().mean()));
  CHECK(result.snr.minCoeff() >= 20);

  const Quantification found = quantify(
      own_model(),
      with_noise(philips().scan({{"NAA", 12}, {"Cr", 8}, {"GPC", 1}}, philips().macromolecules()), 4, Random(1)),
      {.scaling = unrelaxed});
  CHECK(found.basis == "model");
  CHECK(found.at("NAA").ratio_tcr == Approx(1.5).epsilon(0.15));
  check_mentions(found.notes.at(0), {"only healthy brains"});
}

TEST_CASE("a training is repeatable, and a fixed set differs from fresh spectra only after the first epoch") {
  const auto hash = [](Index epochs, bool fresh) {
    TrainingRecipe settings = brief;
    settings.epochs = epochs;
    settings.spectra = 64;
    settings.fresh = fresh;
    return digest(encode_safetensors(train_network(own_model().bases, settings, {.threads = 1}).weights()));
  };
  CHECK(hash(1, true) == hash(1, false));
  CHECK(hash(2, true) != hash(2, false));
}

TEST_CASE("the SNR from which an error is small is that of the lowest step with no large error above it") {
  const Eigen::VectorXd snr{{12, 25, 28, 31, 45, 52}};
  CHECK(least_snr(Eigen::VectorXd{{30, 5, 5, 12, 9, 8}}, snr, 10, 1) == 40);
  CHECK(least_snr(Eigen::VectorXd{{9, 14, 5, 5, 5, 5}}, snr, 10, 1) == 12);
  CHECK(least_snr(Eigen::VectorXd{{1, 1, 1, 1, 1, 11}}, snr, 10, 2) == 20);
  CHECK_FALSE(least_snr(Eigen::VectorXd{{1, 1, 1, 1, 1, 11}}, snr, 10, 1));
}

TEST_CASE("a model's file gives back its settings, basis, weights and hash") {
  const Scratch scratch;
  save_model(scratch / "own.safetensors", own_model());
  const Model loaded = load_model(scratch / "own.safetensors");
  CHECK(loaded.info.training == brief);
  CHECK(loaded.info.coverage == Coverage{127.74, 127.74, 30, Localisation::press});
  CHECK(loaded.bases.names == std::vector<std::string>{"NAA", "Cr", "GPC", "Suc"});
  CHECK(loaded.bases.variants.at(0).signals.isApprox(own_bases().variants[0].signals, 1e-6));
  CHECK(loaded.bases.macromolecules.isApprox(own_bases().macromolecules, 1e-6));
  CHECK(loaded.hash == own_model().hash);
  CHECK(encode_model(loaded) == read_file(scratch / "own.safetensors"));
  CHECK(digest("foobar") == "85944171f739");  // From FNV's own test vectors.
}

TEST_CASE("a model that is newer, damaged or of another kind is refused with the reason") {
  const Scratch scratch;
  const auto refusal = [&](const std::string& bytes) {
    return error_of([&] { load_model(scratch.write("m.safetensors", bytes)); });
  };
  check_mentions(refusal(edited("format_version", "4", "5")), {"m.safetensors", "newer mcdrop"});
  check_mentions(refusal(edited("kind", "mrs", "mri")), {"not a model from"});
  check_mentions(refusal(edited("preprocessing", "640", "512")), {"preprocessing"});
  check_mentions(refusal(edited("architecture", "[200", "[100")), {"do not fit"});
  check_mentions(refusal(edited("architecture", "[200,200", "[8192,8192,8192,8192")), {"do not fit", "the file only"});
  check_mentions(refusal(edited("basis", "\"Cr\",", "")), {"basis.0"});
  check_mentions(refusal(edited("training", "epochs", "eras")), {"damaged metadata", "epochs"});
  check_mentions(refusal(encode_model(own_model()).substr(0, 20000)), {"cut short"});
  CHECK(refusal(edited("training", "{", "{\"added_later\":1,")).empty());
}

// The file was written by the last release of format version 1, for NAA, Cr and GPC.
TEST_CASE("a model of format version 1 gives whole results") {
  const Model model = load_model(MCDROP_TESTS "/mrs/models/version-1.safetensors");
  const Fid spectrum =
      with_noise(philips().scan({{"NAA", 12}, {"Cr", 8}, {"GPC", 1}}, philips().macromolecules()), 4, Random(1));
  const Quantification result = quantify(model, spectrum, {.scaling = unrelaxed});
  const Estimate& naa = result.at("NAA");
  CHECK(result.model == "f9f456423b0d");
  CHECK(is_within(1.5, naa.low95, naa.high95));
  CHECK(naa.high95 < 1.6 * naa.low95);
  CHECK(naa.flag == Flag::none);
  CHECK(quantify(model, spectrum, {.scaling = unrelaxed, .estimator = Estimator::published}).at("NAA").ratio_tcr ==
        Approx(1.46255).epsilon(1e-3));
  CHECK(quantify(decode_model(encode_model(model)), spectrum, {.scaling = unrelaxed}).at("NAA").low95 ==
        Approx(naa.low95).epsilon(1e-4));
}

// If this fails, users' model files have changed their meaning.
TEST_CASE("a model of format version 2 gives what it gave when it was written") {
  const Model& model = stored_model();
  REQUIRE(model.hash == "615d1a8dd833");
  const Preprocessed data =
      Preprocessor(model.bases)(with_noise(philips().scan(grey_matter, philips().macromolecules()), 3, Random(1)), {});
  const Tensor<float> input({1, 2, 256}, std::span(data.input.data(), 512));
  const Eigen::MatrixXd mm = data.scale * model.network.predict(input, {.passes = 2, .dropout = 0.0}).amplitudes;
  CHECK(mm(*index_of(metabolite_names, "NAA")) == Approx(12.1688).epsilon(1e-3));
  CHECK(mm(*index_of(metabolite_names, "Gln")) == Approx(3.44826).epsilon(1e-3));
}

TEST_CASE("the shipped model, of format version 3, is written as version 4 with the same weights") {
  REQUIRE(decode_safetensors(read_file(shipped_models() / "3t-te20-45.safetensors")).metadata.at("format_version") ==
          "3");
  const Model again = decode_model(encode_model(shipped_model()));
  CHECK(again.info == shipped_model().info);
  CHECK(encode_safetensors(again.network.weights()) == encode_safetensors(shipped_model().network.weights()));
}

TEST_CASE("the shipped model is what the default training makes of the built-in basis") {
  const BasisSet bases = built_in_basis_set(127.74, Range{20, 45});
  CHECK(shipped_model().info == ModelInfo{bases.coverage, {}});
  CHECK(shipped_model().bases.variants.at(9).signals.isApprox(bases.variants.at(9).signals, 1e-5));
  CHECK(shipped_model().bases.variants.at(9).sequence == Localisation::slaser);
  CHECK(shipped_model().bases.variants.at(9).te_ms == 35);
  CHECK(stored_model().bases.variants.at(3).signals.isApprox(press_bases().variants.at(3).signals, 1e-5));
}

}  // namespace mcdrop::test::training
