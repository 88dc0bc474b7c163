#pragma once

// A layer is a plain value with a const call, `layer(x)` or `layer(x, pass)`. One that holds tensors or other layers
// lists them in `static void visit(auto& self, auto&& visitor)`.

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/pass.hpp"

namespace mcdrop {

template <class L, class V>
concept Layer =
    std::is_invocable_r_v<V, const L&, const V&, const Pass&> || std::is_invocable_r_v<V, const L&, const V&>;

/// Calls a layer or a network, with the pass if it takes one.
template <class L, class Input>
auto call(const L& layer, const Input& x, const Pass& pass) {
  if constexpr (std::is_invocable_v<const L&, const Input&, const Pass&>) {
    return layer(x, pass);
  } else {
    return layer(x);
  }
}

namespace detail {

template <class Class, Variable V, class... Arguments>
V result_of(V (Class::*)(Arguments...) const);

template <class Class, Variable V, class... Arguments>
V result_of(Named<V> (Class::*)(Arguments...) const);

struct AnyVisitor {
  void operator()(const std::string& /*name*/, auto& /*member*/) const {}
};

template <class Net, class Input>
concept Takes =
    std::is_invocable_v<const Net&, const Input&, const Pass&> || std::is_invocable_v<const Net&, const Input&>;

}  // namespace detail

/// The Var that a network takes and returns, which names its scalar type and back end.
template <class Net>
using VarOf = decltype(detail::result_of(&Net::operator()));

/// One `operator()`, which is const, is not a template, and returns a Var or Vars.
template <class Net>
concept HasOneConstCallOnVar = requires { typename VarOf<Net>; };

/// A layer, or a lambda, whose const call takes one kind of Var, or Vars of that kind.
template <class Net>
concept Network =
    HasOneConstCallOnVar<Net> && (detail::Takes<Net, VarOf<Net>> || detail::Takes<Net, Named<VarOf<Net>>>);

/// Calls a whole network on its inputs. It gives what the network returns: a Var, or Vars.
template <Network Net>
auto call_network(const Net& net, const Named<VarOf<Net>>& inputs, const Pass& pass) {
  if constexpr (requires { net.outputs(inputs, pass); }) {
    return net.outputs(inputs, pass);
  } else if constexpr (detail::Takes<Net, VarOf<Net>>) {
    if (inputs.size() != 1) fail<ArgumentError>("expected one input, got ", inputs.listed());
    return call(net, inputs.at(0), pass);
  } else {
    auto outputs = call(net, inputs, pass);
    for (const auto& [name, input] : inputs) {
      const auto reads = [wanted = input.node()](const auto& node) {
        return std::ranges::count(node.inputs, wanted) > 0;
      };
      if (std::ranges::none_of(input.graph(), reads)) fail<ArgumentError>("the network has no input '", name, "'");
    }
    return outputs;
  }
}

/// `static void visit(auto& self, auto&& visitor)`, which calls visitor("name", self.member) for each layer and tensor.
template <class Net>
concept ListsItsLayersInVisit = requires(Net& net, detail::AnyVisitor visitor) { Net::visit(net, visitor); };

template <class Net>
concept Trainable = Network<Net> && ListsItsLayersInVisit<Net>;

template <Network Net>
using ScalarOf = typename VarOf<Net>::Scalar;

template <Network Net>
using BackendOf = typename VarOf<Net>::BackEnd;

/// visit(key, tensor) for every tensor in a layer, a vector of layers or an optional one, under PyTorch's keys.
template <class L, class Visit>
void for_each_tensor(L& layer, Visit&& visit, const std::string& key = "") {
  const auto child = [&](const std::string& name, auto& member) {
    for_each_tensor(member, visit, key.empty() ? name : key + '.' + name);
  };
  if constexpr (requires { layer.to_host(); }) {
    if (!layer.empty()) visit(key, layer);
  } else if constexpr (requires { L::visit(layer, child); }) {
    L::visit(layer, child);
  } else if constexpr (requires { layer.has_value(); }) {
    if (layer) for_each_tensor(*layer, visit, key);
  } else if constexpr (requires { layer.begin(); }) {
    Index index = 0;
    for (auto& element : layer) child(std::to_string(index++), element);
  } else {
    static_assert(std::is_trivially_copyable_v<L>, "a layer that owns data needs `static void visit(self, visitor)`");
  }
}

/// `for_each_tensor` for the tensors of one type. A network on a GPU may also list fixed tensors that stay on the host.
template <class Wanted, class L, class Visit>
void for_each_tensor_of(L& layer, Visit visit) {
  for_each_tensor(layer, [&]<class Found>(const std::string& key, Found& tensor) {
    if constexpr (std::is_same_v<std::remove_const_t<Found>, Wanted>) visit(key, tensor);
  });
}

}  // namespace mcdrop
