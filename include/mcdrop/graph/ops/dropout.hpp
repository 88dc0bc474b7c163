#pragma once

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/graph/pass.hpp"

namespace mcdrop {
namespace ops {

struct Dropout {
  static constexpr auto name = "dropout";
  DropoutSite site;

  Traits traits() const { return {.view_inputs = 1, .channelwise = true, .dropout = site, .refuses = View::masked}; }
  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Value<T>& x = step.input(0);
    if (step.decisions.skips) {
      const Mask mask = step.run.draws.mask(site, 0);
      Value<T> y = x.without([&](Index channel) { return !mask.keeps(channel); });
      for (auto& source : y.sources) source.gain *= T(site.gain());
      y.statistics = x.statistics;
      return y;
    }
    if (step.decisions.absorbed && step.run.rounds) return x;
    if (step.decisions.defers && step.run.rounds) {
      Value<T> y{x.shape, x.sources};
      for (auto& source : y.sources) {
        source.gain *= T(site.gain());
        source.mask = {site, step.run.draws, source.offset};
      }
      return y;
    }
    const auto y = step.summarised(step.allocate(x.live()));
    B::drop(x, site, step.run.draws, y);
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

/// Bernoulli dropout: a unit is zero with the probability of the rate, and otherwise divided by 1 - rate.
template <Variable V>
V dropout(const V& x, double own_rate, const Pass& pass, Units units = Units::elements) {
  const Index site = x.graph().next_dropout_site();  // Also at rate 0, so that no rate changes another site's masks.
  const double rate = site < std::ssize(pass.rates) ? pass.rates[site] : pass.dropout.value_or(own_rate);
  check_dropout_rate(rate);
  if (rate == 0) return x;
  const ops::Dropout op{{site, rate, units == Units::channels}};
  const Shape shape = x.shape();
  const Index examples = x.graph().examples();
  if (examples == 0 || shape.batch() == examples || shape.batch() % examples != 0) return record(op, x);
  // Each example has several rows, as when tokens are folded into the batch. They all belong to its one mask.
  const Shape by_example = shape.with_channels(shape.batch() / examples * shape.channels()).with_batch(examples);
  return reshape(record(op, reshape(x, by_example)), shape);
}

}  // namespace mcdrop
