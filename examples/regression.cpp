// Fits a noisy curve that has a gap in its data, and draws the mean with a band of two standard deviations.

#include <fstream>
#include <iostream>
#include <mcdrop/mcdrop.hpp>

int main() {
  using namespace mcdrop;
  Random random(0);
  Tensor<float> x({200, 1}), y({200, 1});
  for (Index i = 0; i < x.size(); ++i) {
    x[i] = random.uniform(0.7, 3) * (i % 2 == 0 ? 1 : -1);
    y[i] = std::sin(2 * x[i]) + random.normal(0, 0.05 + 0.04 * (x[i] + 3));
  }

  // Two outputs: the mean, and the logarithm of the noise's variance.
  Sequential<> net{Linear<>(1, 96, random),  Relu{}, Dropout{0.05},  //
                   Linear<>(96, 96, random), Relu{}, Dropout{0.05},  //
                   Linear<>(96, 2, random)};
  const auto loss = [](const Var<>& output, const Var<>& target) {
    return gaussian_loss(channels(output, 0, 1), channels(output, 1, 1), target);
  };
  train(net, loss, shuffled_batches(x, y, 50), {.epochs = 300, .learning_rate = 0.01});

  const Eigen::ArrayXf grid = Eigen::ArrayXf::LinSpaced(200, -4.5, 4.5);
  const auto [means, variances] = predict(net, to_tensor(grid), {.passes = 128});
  const Eigen::ArrayXf mean = as_matrix(means).col(0), epistemic = as_matrix(variances).col(0);
  const Eigen::ArrayXf sd = (epistemic + as_matrix(means).col(1).array().exp()).sqrt();

  const auto point = [](float across, float up) { return text(400 + 88 * across, ',', 200 - 70 * up, ' '); };
  std::string upper, lower, curve, dots;
  for (Index i = 0; i < grid.size(); ++i) {
    upper += point(grid[i], mean[i] + 2 * sd[i]);
    lower.insert(0, point(grid[i], mean[i] - 2 * sd[i]));
    curve += point(grid[i], mean[i]);
  }
  for (Index i = 0; i < x.size(); ++i) dots += "M" + point(x[i], y[i]) + "h0";
  std::ofstream("regression.svg") << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 400' fill='none'>"
                                  << "<path fill='lightblue' d='M" << upper << lower << "'/>"
                                  << "<path stroke='navy' stroke-width='2' d='M" << curve << "'/>"
                                  << "<path stroke='black' stroke-width='4' stroke-linecap='round' d='" << dots
                                  << "'/></svg>\n";

  const float error = (mean - (2 * grid).sin()).abs().segment(120, 40).mean();
  std::cout << "Wrote regression.svg. Among the data, the mean is off by " << error << '\n';
  return error < 0.15 ? 0 : 1;
}
