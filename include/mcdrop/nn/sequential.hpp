#pragma once

#include <any>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "mcdrop/nn/layer.hpp"

namespace mcdrop {

/// Any layer, by value.
template <std::floating_point T = float, class B = Cpu>
class AnyLayer {
  using V = Var<T, B>;
  using Visitor = std::function<void(const std::string&, TensorOn<T, B>&)>;

 public:
  template <class L>
    requires(!std::same_as<L, AnyLayer> && Layer<L, V>)
  AnyLayer(L layer)
      : layer_(std::move(layer)),
        call_([](const std::any& held, const V& x, const Pass& pass) {
          return call(std::any_cast<const L&>(held), x, pass);
        }),
        visit_([](std::any& held, const Visitor& visitor) { for_each_tensor(std::any_cast<L&>(held), visitor); }) {}

  V operator()(const V& x, const Pass& pass) const { return call_(layer_, x, pass); }

  template <class Self>
  static void visit(Self& self, auto&& visitor) {
    // A const layer hands out const tensors, so the cast lets nothing be written.
    using Visited = std::conditional_t<std::is_const_v<Self>, const TensorOn<T, B>, TensorOn<T, B>>;
    self.visit_(const_cast<std::any&>(self.layer_),
                [&](const std::string& key, Visited& tensor) { visitor(key, tensor); });
  }

 private:
  std::any layer_;
  V (*call_)(const std::any&, const V&, const Pass&);
  void (*visit_)(std::any&, const Visitor&);
};

/// Layers one after another, keyed by their position as in PyTorch.
template <std::floating_point T = float, class B = Cpu>
class Sequential {
 public:
  Sequential() = default;
  Sequential(std::initializer_list<AnyLayer<T, B>> layers) : layers_(layers) {}

  void push_back(AnyLayer<T, B> layer) { layers_.push_back(std::move(layer)); }

  Var<T, B> operator()(const Var<T, B>& input, const Pass& pass) const {
    Var<T, B> x = input;
    for (const auto& layer : layers_) x = layer(x, pass);
    return x;
  }

  static void visit(auto& self, auto&& visitor) {
    for (std::size_t i = 0; i < self.layers_.size(); ++i) visitor(std::to_string(i), self.layers_[i]);
  }

 private:
  std::vector<AnyLayer<T, B>> layers_;
};

}  // namespace mcdrop
