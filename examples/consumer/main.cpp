#include <iostream>
#include <mcdrop/mcdrop.hpp>

int main() {
  using namespace mcdrop;
  Random random(0);
  Tensor<float> x({256, 1}), y({256, 1});
  for (Index i = 0; i < 256; ++i) {
    x[i] = random.uniform(-3, 3);
    y[i] = std::sin(x[i]) + random.normal(0, 0.1);
  }

  Sequential<> net{Linear<>(1, 64, random),  Relu{}, Dropout{0.1},  //
                   Linear<>(64, 64, random), Relu{}, Dropout{0.1},  //
                   Linear<>(64, 1, random)};
  train(net, squared_loss, shuffled_batches(x, y, 32), {.epochs = 100, .learning_rate = 0.01});

  const auto [mean, variance] = predict(net, Tensor<float>({1, 1}, {1.5F}), {.passes = 200});
  std::cout << "sin(1.5) = " << mean[0] << " +- " << std::sqrt(variance[0]) << '\n';
}
