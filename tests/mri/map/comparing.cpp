// What makes maps and figures comparable: ensembles, framing and outliers.

#include <numbers>

#include "mri/fixtures.hpp"
#include "support/approx.hpp"

namespace mcdrop::mri::test {
namespace {

const MapOptions eight_passes{.sampling = {.passes = 8, .dropout = 0.5, .threads = 1}};

}  // namespace

TEST_CASE("an ensemble's SD map is the spread within its members, however far apart their means are") {
  Model<> model = small_model(2, 2);
  const Scan scan = phantom(21, 17, 2);
  const Maps before = map_scan(model, scan, eight_passes);
  Archive weights = state(model);
  weights.tensors.at("members.1.conv2.2.bias")[0] += 2;
  load_state(model, weights);
  const Maps after = map_scan(model, scan, eight_passes);
  CHECK(largest_difference(after.sd.voxels.values(), before.sd.voxels.values()) < 0.01);
  CHECK(after.mean.voxels[5] - before.mean.voxels[5] == Approx(normalisation_of(scan.plane(0)).scale).epsilon(1e-3));
}

TEST_CASE("each member learns what it would alone") {
  const TrainingData data{{phantom(16, 16, 3)}};
  Hyperparameters settings{.epochs = 1, .dropout = 0, .channels = 4, .depth = 1};
  const Model<> single = train_model(data, settings, 1);
  settings.members = 3;
  const Model<> ensemble = train_model(data, settings, 1);
  const auto weights = [](const auto& network) { return state(network).tensors.at("conv.layers.0.weight"); };
  CHECK(largest_difference(weights(ensemble.members[0]).values(), weights(single).values()) < 1e-4);
  CHECK(largest_difference(weights(ensemble.members[2]).values(), weights(single).values()) > 1e-2);
}

TEST_CASE("padding of any width and value changes neither the maps inside it, the tissue figures nor the training") {
  const Model<> model = small_model();
  const Scan scan = phantom(30, 26, 3);
  const Maps plain = map_scan(model, scan, eight_passes);
  const Hyperparameters settings{.epochs = 1, .channels = 4, .depth = 1};
  const std::string trained = encode_safetensors(state(train_model({{scan}}, settings, 1)));
  Random random(6);
  for (const float value : {0.0F, -50.0F, 4000.0F}) {
    const Index before = random.below(9), after = 1 + random.below(9);
    const Scan large = padded(scan, before, after, value);
    const Maps maps = map_scan(model, large, eight_passes);
    CHECK(largest_difference(maps.sd.voxels.values(), padded(plain.sd, before, after).voxels.values()) < 1e-3);
    CHECK(largest_difference(maps.mean.voxels.values(), padded(plain.mean, before, after, value).voxels.values()) <
          1e-3);
    const Summary found = summary_of(maps), expected = summary_of(plain);
    for (const auto figure :
         {&Summary::tissue_mean_sd_z, &Summary::tissue_mutual_information, &Summary::background, &Summary::stripes}) {
      CHECK(found.*figure == Approx(expected.*figure).epsilon(1e-3));
    }
    CHECK(found.constant_slices == before + after);
    CHECK(encode_safetensors(state(train_model({{large}}, settings, 1))) == trained);
  }
}

TEST_CASE("a hot voxel in each slice, in the tissue or in the border, moves the tissue figures little") {
  const Model<> model = small_model();
  const Scan scan = padded(phantom(96, 96, 2), 0, 8);
  const Summary clean = summary_of(map_scan(model, scan, eight_passes));
  for (const Index at : {Index{50 * 104 + 50}, Index{100 * 104 + 100}}) {
    for (const float value : {3e3F, 1e7F}) {
      Scan hot = scan;
      for (Index n = 0; n < hot.planes(); ++n) hot.plane(n)[at + n] = value;
      const Summary found = summary_of(map_scan(model, hot, eight_passes));
      CHECK(found.tissue_mean_sd_z == Approx(clean.tissue_mean_sd_z).epsilon(0.05));
      CHECK(found.tissue_mutual_information == Approx(clean.tissue_mutual_information).epsilon(0.1));
    }
  }
}

TEST_CASE("a volume far brighter than the rest of its series is not taken for extreme voxels") {
  Scan series = phantom(16, 16, 3000);
  for (float& value : series.plane(0)) value *= 100;
  CHECK(std::ranges::equal(framing_of(series).cut(series, 0), series.plane(0)));
}

TEST_CASE("the summary's relative error is that of the reconstruction") {
  const Model<> model = small_model(2, 2);
  const Scan scan = padded(phantom(20, 18, 3), 1, 2, 7);
  CHECK(summary_of(map_scan(model, scan, eight_passes)).relative_error ==
        Approx(relative_error(reconstruct(model, scan, 1), scan)));
}

TEST_CASE("the spectral peak of pure stripes is the root of the number of frequencies") {
  std::vector<float> stripes(64 * 32);
  for (int n = 0; n < 64 * 32; ++n) stripes[n] = std::cos(2 * std::numbers::pi * (n % 64 / 8.0 + (n >> 6) / 4.0));
  CHECK(spectral_peak(stripes, 64) == Approx(std::sqrt(33 * 32)).epsilon(0.01));
}

TEST_CASE("outliers are named by figure, and do not hide one another") {
  std::vector<Summary> scans(9);
  for (int n = 0; n < 9; ++n)
    scans[n] = {.relative_error = 0.05 + 0.002 * n, .background = 0.02, .stripes = 10.0 + n % 3};
  scans[1].relative_error = scans[2].relative_error = 0.2;
  scans[2].stripes = 60;
  scans[7].constant_slices = 1;
  CHECK(outlying_figures(scans) == std::vector<std::string>{"", "relative_error", "relative_error stripes", "", "", "",
                                                            "", "constant_slices", ""});
  CHECK(outlying_figures(std::span(scans).first(3)) == std::vector<std::string>(3));
}

}  // namespace mcdrop::mri::test
