#pragma once

#include "mcdrop/graph/graph.hpp"
#include "mcdrop/graph/pass.hpp"

namespace mcdrop {
namespace ops {

struct Dropout {
  DropoutSite site;

  Traits traits() const { return {.view_inputs = 1, .channelwise = true, .dropout = site}; }
  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const Value<T>& x = step.input(0);
    if (step.decisions.skips) {
      const Mask mask = step.run.draws.mask(site, 0);
      Value<T> y = x.without([&](Index channel) { return !mask.keeps(channel); });
      for (auto& source : y.sources) source.gain *= T(site.gain());
      return y;
    }
    const auto y = step.allocate(x.live());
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
  return rate == 0 ? x : record(ops::Dropout{{site, rate, units == Units::channels}}, x);
}

}  // namespace mcdrop
