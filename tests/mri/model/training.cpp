#include <vector>

#include "mri/fixtures.hpp"

namespace mcdrop::mri::test {

TEST_CASE("a tenth of the scans is held out: at least one, and none of a single scan") {
  const auto held = [](std::size_t scans, const char* patient) {
    const std::vector<bool> chosen = held_out(std::vector<std::string>(scans, patient), 0);
    return std::count(chosen.begin(), chosen.end(), true);
  };
  CHECK(held(1, "") == 0);
  CHECK(held(2, "") == 1);
  CHECK(held(35, "") == 3);
  CHECK(held(35, "the only patient") == 3);
}

TEST_CASE("no patient has scans on both sides of the split") {
  std::vector<std::string> patients(60);
  for (int scan = 0; scan < 60; ++scan) patients[scan] = text("patient ", scan % 20);
  for (int seed = 0; seed < 10; ++seed) {
    const std::vector<bool> held = held_out(patients, seed);
    CHECK(std::count(held.begin(), held.end(), true) == 6);
    for (int scan = 20; scan < 60; ++scan) CHECK(held[scan] == held[scan % 20]);
  }
}

TEST_CASE("a model trained on scans of mixed sizes reconstructs one that it has not seen") {
  TrainingData data{{phantom(24, 24, 6, 1), phantom(19, 27, 5, 2), phantom(5, 30, 2, 3)}, {phantom(22, 22, 2, 4)}};
  std::ranges::fill(data.training[0].plane(0), 0);
  std::vector<double> validation;
  const auto watch = [&](const Progress& now) {
    if (now.validation_loss) validation.push_back(*now.validation_loss);
  };
  const Model<> model =
      train_model(data, {.epochs = 25, .channels = 8, .depth = 2, .batch = 2, .learning_rate = 0.01}, 1, watch);
  REQUIRE(validation.size() == 25);
  CHECK(validation.back() < validation.front() / 3);
  CHECK(relative_error(reconstruct(model, data.validation[0], 1), data.validation[0]) < 0.15);
  CHECK(model.training->slices == 12);
  CHECK(model.training->validation_scans == 1);
}

TEST_CASE("training refuses bad settings, and data with nothing to learn") {
  const TrainingData data{{phantom(8, 8, 1)}};
  for (const Hyperparameters& settings : std::vector<Hyperparameters>{
           {.epochs = 0}, {.dropout = 1}, {.channels = 1}, {.depth = 0}, {.batch = 0}, {.learning_rate = NAN}}) {
    CHECK_THROWS_AS(train_model(data, settings), ArgumentError);
  }
  CHECK_THROWS_AS(train_model({{blank_like(data.training[0])}}, {}), ArgumentError);
}

}  // namespace mcdrop::mri::test
