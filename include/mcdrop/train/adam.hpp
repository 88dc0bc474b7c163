#pragma once

#include <cmath>
#include <map>
#include <string>

#include "mcdrop/graph/autograd.hpp"
#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

struct AdamOptions {
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
  double weight_decay = 0;  ///< Decoupled, as in AdamW.
};

/// The optimiser of Kingma and Ba (2015).
template <class T, class B>
class Adam {
 public:
  explicit Adam(const AdamOptions& options = {}) : options_(options) {}

  /// Updates each tensor that has a gradient. It throws if the network's `visit` omits one, which would never be
  /// trained.
  void step(auto& net, const Gradients<T>& gradients, double learning_rate) {
    Index listed = 0;
    for_each_tensor(net, [&](const std::string&, const auto& tensor) { listed += gradients.count(tensor.data()); });
    if (listed != std::ssize(gradients) || listed == 0) {
      fail<ArgumentError>("training: the loss depends on ", gradients.size(),
                          " parameter tensors, but the network's visit lists ", listed, " of them");
    }
    ++steps_;
    const auto& [beta1, beta2, epsilon, weight_decay] = options_;
    const double first_bias = 1 - std::pow(beta1, steps_), second_bias = std::sqrt(1 - std::pow(beta2, steps_));
    const elementwise::AdamStep<T> update{T(learning_rate * second_bias / first_bias), T(beta1), T(beta2),
                                          T(epsilon * second_bias), T(1 - learning_rate * weight_decay)};
    for_each_tensor_of<TensorOn<T, B>>(net, [&](const std::string& key, TensorOn<T, B>& tensor) {
      const auto gradient = gradients.find(tensor.data());
      if (gradient == gradients.end()) return;
      Averages& averages = averages_.try_emplace(key, tensor.shape()).first->second;
      B::apply(tensor.size(), update, tensor.data(), averages.first.data(), averages.second.data(),
               gradient->second.data());
    });
  }

  Index steps() const { return steps_; }

  /// Sets the count of steps, and makes room for the averages of the network's keys for which `has` holds.
  void prepare(const auto& net, Index steps, const auto& has) {
    steps_ = steps;
    for_each_tensor(net, [&](const std::string& key, const auto& tensor) {
      if (has(key)) averages_.try_emplace(key, tensor.shape());
    });
  }

  static void visit(auto& self, auto&& visitor) {
    for (auto& [key, averages] : self.averages_) {
      visitor("first." + key, averages.first);
      visitor("second." + key, averages.second);
    }
  }

 private:
  struct Averages {
    explicit Averages(const Shape& shape) : first(shape), second(shape) {}
    TensorOn<T, B> first, second;
  };

  AdamOptions options_;
  std::map<std::string, Averages> averages_;
  Index steps_ = 0;
};

}  // namespace mcdrop
