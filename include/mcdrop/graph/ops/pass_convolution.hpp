#pragma once

#include <memory>
#include <optional>
#include <string>

#include "mcdrop/graph/ops/transposed_convolution.hpp"

namespace mcdrop::ops {

/// What the planner makes of a convolution, or of a transposed one, that runs in every pass of a prediction.
struct PassConvolution {
  Window window;
  bool transposed;
  std::optional<DropoutSite> wanted_by{};  ///< If set, only the channels that this site keeps are computed.
  std::shared_ptr<Memo> rounded{};         ///< If set, the op runs in 8 bits and caches its rounded weights here.
  std::optional<DropoutSite> dropout{};    ///< In 8 bits, a dropout of elements to apply while writing.

  /// The node's op in this form, if it is a convolution that a mask reaches.
  template <class T, class B>
  static std::optional<PassConvolution> of(const Node<T, B>& node) {
    if (node.stage != Stage::pass) return std::nullopt;
    if (const auto* op = node.template as<Convolution>()) return {{op->window, false}};
    if (const auto* op = node.template as<TransposedConvolution>()) return {{op->window, true}};
    if (const auto* op = node.template as<PassConvolution>()) return *op;
    return std::nullopt;
  }

  std::string name() const {
    return text(transposed ? TransposedConvolution::name : Convolution::name, wanted_by ? " skipping" : "",
                rounded ? " 8-bit" : "", dropout ? " dropping" : "");
  }

  Traits traits() const { return {.view_inputs = 1, .ranges = rounded != nullptr}; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    Channels channels =
        wanted_by ? kept_channels(step.shape, step.run.draws.mask(*wanted_by, 0)) : all_channels(step.shape);
    Output<T> y = step.summarised(step.allocate(std::move(channels)));
    if (dropout) y.dropout = {*dropout, step.run.draws, 0};
    const Filter<const T> filter{window, step.data(1), step.data(2), rounded.get(),
                                 rounded ? &step.run.steps.emplace_back() : nullptr};
    transposed ? B::convolve_transposed(step.input(0), filter, y) : B::convolve(step.input(0), filter, y);
    return y.value();
  }
};

}  // namespace mcdrop::ops
