#pragma once

#include <algorithm>
#include <optional>

#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/graph/pass.hpp"

namespace mcdrop {
namespace ops {

/// Applies the masks of a site. It takes each index of the first axis as one example.
struct Dropout {
  static constexpr auto name = "dropout";
  DropoutSite site;

  Traits traits() const { return {.view_inputs = 1, .channelwise = true, .dropout = site, .refuses = View::masked}; }
  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.summarised(step.allocate(step.input(0).live()));
    B::drop(step.input(0), site, step.run.draws, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::drop(step.gradient, site, step.run.draws, dx);
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

enum class Units { elements, channels };

/// Numbers the graph's next dropout site, and gives it the rate that the pass asks for. At rate 0 the result is empty,
/// but the number is still used up, so that no rate changes another site's masks.
template <class T, class B>
std::optional<DropoutSite> next_site(Graph<T, B>& graph, double own_rate, const Pass& pass,
                                     Units units = Units::elements) {
  const Index number = graph.next_dropout_site();
  const double scaled = pass.rate_factor * own_rate / (1 + (pass.rate_factor - 1) * own_rate);
  const double rate = number < std::ssize(pass.rates) ? pass.rates[number] : pass.dropout.value_or(scaled);
  check_dropout_rate(rate);
  if (rate == 0) return std::nullopt;
  return DropoutSite{number, rate, units == Units::channels};
}

/// x under the masks of a site, or x itself if there is none.
template <Variable V>
V dropout(const V& x, const std::optional<DropoutSite>& site) {
  if (!site) return x;
  if (x.element() != Element::real) fail<ArgumentError>("dropout: expected real numbers, got ", name_of(x.element()));
  const Shape shape = x.shape();
  const Index examples = x.graph().examples();
  if (examples == 0 || shape.batch() == examples) return record(ops::Dropout{*site}, x);
  // An example may have several rows, as when tokens are folded into the batch, and they all belong to its one mask.
  // Rows that cannot be the examples', such as those of a weight, share one mask.
  const Index masks = shape.batch() % examples == 0 ? examples : 1;
  const Shape by_mask = site->whole_channels
                            ? shape.with_channels(shape.batch() / masks * shape.channels()).with_batch(masks)
                            : Shape{masks, 1, shape.size() / masks};
  return reshape(record(ops::Dropout{*site}, reshape(x, by_mask)), shape);
}

/// Bernoulli dropout: a unit is zero with the probability of the rate, and otherwise divided by 1 - rate.
template <Variable V>
V dropout(const V& x, double own_rate, const Pass& pass, Units units = Units::elements) {
  return dropout(x, next_site(x.graph(), own_rate, pass, units));
}

}  // namespace mcdrop
