// Teaches a U-Net to tell discs from squares and background in noisy images, and maps where it is unsure.

#include <fstream>
#include <iostream>
#include <mcdrop/mcdrop.hpp>

constexpr mcdrop::Index side = 32;

/// Images of one disc and one square each, with the class of every pixel: 0, 1 or 2.
mcdrop::Batch<float> shapes(mcdrop::Index count, mcdrop::Random& random) {
  mcdrop::Tensor<float> images({count, 1, side, side}), labels = images;
  for (mcdrop::Index n = 0; n < count; ++n) {
    const auto place = [&] { return random.uniform(6, side - 6); };
    const double disc_x = place(), disc_y = place(), square_x = place(), square_y = place();
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const bool disc = std::hypot(x - disc_x, y - disc_y) < 6;
        const bool square = std::max(std::abs(x - square_x), std::abs(y - square_y)) < 5;
        labels.example(n)[y * side + x] = disc ? 1 : square ? 2 : 0;
        images.example(n)[y * side + x] = random.normal(disc ? 1 : square ? -1 : 0, 0.7);
      }
    }
  }
  return {images, labels};
}

int main() {
  using namespace mcdrop;
  Random random(0);
  const auto [images, labels] = shapes(128, random);
  UNet<> net({.outputs = 3, .channels = 8, .depth = 2, .dropout = 0.1, .kind = UNetKind::transposing}, random);
  train(net, cross_entropy_loss, shuffled_batches(images, one_hot(labels, 3), 8), {.epochs = 8, .learning_rate = 0.02});

  const auto [unseen, truth] = shapes(6, random);
  const auto result = classify(net, unseen, {.passes = 32});
  const Tensor<float> chosen = most_probable(result.probabilities);

  // A row for each image: itself, its classes, the predictive entropy, and the mutual information at five times the
  // gain.
  Eigen::ArrayXXf picture(6 * side, 4 * side);
  const auto panel = [](const Tensor<float>& maps) {
    return RowMatrix<float>::Map(maps.data(), 6 * side, side).array();
  };
  picture << panel(unseen) / 5 + 0.5, panel(chosen) / 2, panel(result.predictive_entropy),
      5 * panel(result.mutual_information);
  std::ofstream("segmentation.pgm") << "P2 " << picture.cols() << ' ' << picture.rows() << " 255\n"
                                    << (255 * picture.max(0).min(1)).cast<int>() << '\n';

  const double accuracy = (as_matrix(chosen).array() == as_matrix(truth).array()).cast<double>().mean();
  std::cout << "Wrote segmentation.pgm. Accuracy " << accuracy << ", calibration error "
            << calibration_error(result.probabilities, truth) << '\n';
  return accuracy > 0.93 ? 0 : 1;
}
