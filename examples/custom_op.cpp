// An op of one's own, with its gradient: checked in one call, and then trained through.

#include <iostream>
#include <mcdrop/mcdrop.hpp>

/// sin(frequency * x)
struct Sine {
  double frequency;

  static mcdrop::Shape shape(const mcdrop::Shape& x) { return x; }

  template <class T, class B>
  mcdrop::Value<T> forward(const mcdrop::Forward<T, B>& step) const {
    const auto y = step.allocate();
    const auto sine = [w = T(frequency)](T& out, T x) { out = std::sin(w * x); };
    B::apply(y.shape.size(), sine, y.data(), step.data(0));
    return y.value();
  }

  template <class T, class B>
  void backward(const mcdrop::Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    const auto chain_rule = [w = T(frequency)](T& out, T x, T dy) { out = dy * w * std::cos(w * x); };
    B::apply(dx.shape.size(), chain_rule, dx.data(), step.data(0), step.gradient.data());
    step.pass_back(0, dx.value());
  }
};

int main() {
  using namespace mcdrop;
  const auto sine = [](const auto& x) { return record(Sine{3}, x); };
  const double error =
      gradient_error([&](const auto& inputs) { return sine(inputs[0]); }, {Tensor<double>({1, 3}, {-1, 0.2, 2})});

  Random random(0);
  const Eigen::ArrayXf x = Eigen::ArrayXf::LinSpaced(64, -1, 1);
  Sequential<> net{Linear<>(1, 32, random), sine, Dropout{0.02}, Linear<>(32, 1, random)};
  const auto history = train(net, squared_loss, shuffled_batches(to_tensor(x), to_tensor((5 * x).cos()), 32),
                             {.epochs = 150, .learning_rate = 0.03});
  std::cout << "Error of the gradient " << error << ", loss " << history.back().training << '\n';
  return error < 1e-6 && history.back().training < 0.05 ? 0 : 1;
}
