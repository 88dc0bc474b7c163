#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <string_view>
#include <vector>

#include "mcdrop/mc/pass_runner.hpp"

namespace mcdrop {

/// Where in an image the inputs lie, if they are one of its windows.
struct WindowPlace {
  Index number = 0;               ///< The window's number, which keys its masks of elements.
  std::span<const char> owned{};  ///< For each position, whether it counts for this window. Empty means all.
};

/// Gives the output of every pass for every example, a group of examples at a time.
template <class T, class B>
class Sampler {
 public:
  using Receive = typename PassRunner<T, B>::Receive;

  /// Examples first, ..., first + count - 1.
  struct Group {
    Index first, count;
  };

  Sampler(const PreparedNetwork<T, B>& net, const Inputs<T>& inputs, const PredictOptions& options,
          const WindowPlace& place, bool closed_form = false)
      : inputs_(inputs),
        options_(options),
        limit_(options.threads),
        runner_(net, inputs.example_types(), inputs.examples(), options, closed_form),
        design_(runner_.design()),
        window_(place.number) {}

  PassRunner<T, B>& runner() { return runner_; }
  /// The shape of one example's output.
  const Shape& output_shape() const { return runner_.single().output_shape(); }
  /// What the passes have run in so far.
  Precision precision() const { return precision_; }

  /// For a caller that wants only moments. It throws if there is no dropout, unless the options turned it off. If no
  /// sampled mask reaches the output, all passes are the same, and so only one is run.
  void expect_dropout(std::string_view caller, bool wants_each_pass) {
    if (runner_.single().varies()) return;
    if (!runner_.single().closed_form && options_.dropout != 0.0) {
      fail<ArgumentError>(caller, ": no dropout is active in this network, so the variance would be zero. ",
                          runner_.single().graph->dropout_sites() > 0
                              ? "Set a rate"
                              : "Add a dropout layer, or import the network with add_dropout",
                          "; evaluate() gives the output without dropout");
    }
    if (!wants_each_pass) design_ = {.passes = 1};
  }

  /// visit(group) for each group in turn. It must call `run` or `summarise`.
  template <class Visit>
  void for_each_group(Visit visit) {
    const Index examples = inputs_.examples();
    for (Index first = 0; first < examples; first += runner_.group_size()) {
      const Group group{first, std::min(runner_.group_size(), examples - first)};
      visit(group);
      if (options_.progress) options_.progress(first + group.count, examples);
    }
  }

  /// receive(worker, pass, outputs) for every pass of the group, or for as long as `goes_on` says so.
  void run(const Group& group, const Receive& receive, const std::function<bool(Index passes)>& goes_on = {}) {
    const double total = 1.0 * inputs_.examples() * design_.passes;
    done_ = static_cast<double>(group.first) * static_cast<double>(design_.passes);
    const Draws draws{.seed = options_.seed,
                      .examples_per_draw = group.count,
                      .window = window_,
                      .first_example = options_.share_masks ? -1 : options_.first_example + group.first};
    const auto counted = [&](int worker, Index pass, const T* outputs) {
      receive(worker, pass, outputs);
      if (options_.on_pass) options_.on_pass((done_ += static_cast<double>(group.count)) / total);
    };
    const Precision used = runner_.run(inputs_.rows(group.first, group.count), draws, design_.passes, counted, goes_on);
    if (used != Precision::fp32) precision_ = used;
  }

  /// Runs the group's passes and accumulates their moments. measure(worker, pass, outputs, add) must call add with
  /// `size` numbers for each example. finish(example, summary) gets an example's moments after the last pass. With
  /// `until`, it gets them as soon as the standard errors that `counts` selects are small enough, even if the rest of
  /// the group goes on.
  template <class Measure, class Counts, class Finish>
  void summarise(const Group& group, Index size, Measure measure, Counts counts, Finish finish) {
    PassMoments<B> moments(design_, runner_.workers(), group.count * size);
    std::vector<bool> finished(group.count);
    const auto goes_on = [&](Index passes) {
      moments.read([&](const PassSummary& all) {
        for (Index n = 0; n < group.count; ++n) {
          if (finished[n]) continue;
          const PassSummary own = all.part(n * size, size);
          bool precise = true;
          if (passes < design_.passes)
            own.standard_errors(counts, [&](Index, double error) { precise &= !(error >= *options_.until); });
          if (precise) finish(group.first + n, own);
          finished[n] = precise;
        }
      });
      return std::ranges::count(finished, false) > 0;
    };
    run(
        group,
        [&](int worker, Index pass, const T* outputs) {
          measure(worker, pass, outputs, [&](const T* numbers) { moments.add(worker, pass, numbers); });
        },
        goes_on);
  }

  /// observe(example, pass, its output on the host) for each example of what `run` received.
  void show(const Group& group, Index pass, const T* outputs, const auto& observe) const {
    const Index size = output_shape().size();
    on_host<B>(outputs, group.count * size, [&](std::span<const T> all) {
      for (Index n = 0; n < group.count; ++n) observe(group.first + n, pass, all.subspan(n * size, size));
    });
  }

 private:
  const Inputs<T>& inputs_;
  const PredictOptions& options_;
  typename B::ThreadLimit limit_;
  PassRunner<T, B> runner_;
  PassDesign design_;
  Index window_;
  std::atomic<double> done_ = 0;
  Precision precision_ = Precision::fp32;
};

}  // namespace mcdrop
