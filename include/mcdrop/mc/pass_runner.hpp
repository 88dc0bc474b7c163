#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/mc/options.hpp"
#include "mcdrop/mc/prepared.hpp"
#include "mcdrop/mc/rounding_check.hpp"

namespace mcdrop {

/// Passes first, ..., end - 1.
struct PassRange {
  Index first, end;
};

/// Runs a network's passes on a group of examples. Pass t is the same sampled network for every example.
///
/// The examples of a group share a pass's weights. What no mask reaches is computed once for the group, and then each
/// worker takes whole passes. Where examples are few and small, and no channels can be skipped or a GPU would stand
/// mostly idle, a run takes copies of the group for several passes at once. Passes that may run in 8 bits take one
/// example at a time, since each example is checked by itself, and since rounding would magnify any trace that the
/// others left on it.
template <class T, class B>
class PassRunner {
 public:
  using Buffers = Workspace<T, typename B::Memory>;
  /// Takes one pass's outputs for the group, which lie in the back end's memory. It is called on the worker's thread.
  using Receive = std::function<void(int worker, Index pass, const T* outputs)>;

  /// `inputs` is the shape of all the examples that are to be run.
  PassRunner(const PreparedNetwork<T, B>& net, const Shape& inputs, const PredictOptions& options, bool closed_form)
      : net_(net), options_(options), example_(inputs.with_batch(1)), workspaces_(net.borrow_workspaces()) {
    if (options.precision != Precision::automatic && options.precision != Precision::fp32) {
      fail<ArgumentError>("expected the precision auto or fp32, got ", name_of(options.precision));
    }
    single_ = net.planned({example_, chosen_rates(), true, closed_form});
    workers_ = static_cast<int>(std::min<Index>(B::threads(), options.passes));
    may_round_ = options.precision == Precision::automatic && options.passes >= least_rounded_passes &&
                 single_->plan.rounded_products() >= least_rounded_products;
    if (!may_round_) choose_batch(inputs.batch());
    if (std::ssize(*workspaces_) <= workers_) workspaces_->resize(workers_ + 1);
    if (options.masks == Masks::orthogonal) orthogonal_.emplace(options.passes, sites());
  }

  /// The plan for one example.
  const PlannedCall<T, B>& single() const { return *single_; }
  int workers() const { return workers_; }
  Index group_size() const { return group_size_; }
  Buffers& buffers(int worker) { return (*workspaces_)[worker + 1]; }

  /// What a sum of squared deviations from the mean of the passes is divided by.
  double variance_divisor() const { return orthogonal_ ? orthogonal_->variance_divisor() : options_.passes - 1.0; }

  /// `examples` lie on the host. If there is no `verdict` on their precision yet, this reaches one.
  void run(std::span<const T> examples, PassRange passes, std::optional<RoundingVerdict<T>>& verdict,
           const Receive& receive) {
    const Index size = std::ssize(examples), count = size / example_.size();
    const auto planned = planned_for(copies_ * count);
    const auto input = workspaces_->front().take(copies_ * size);
    for (Index copy = 0; copy < copies_; ++copy) B::Memory::upload(examples.data(), input.get() + copy * size, size);
    Run<T, B> hoisted(planned->plan, workspaces_->front());
    hoisted.feed(input.get());
    hoisted.state().rounds = may_round_;
    hoisted.hoist();

    std::vector<Tensor<T>> done;
    if (!verdict) verdict = may_round_ ? check_rounding(hoisted, done) : RoundingVerdict<T>{unrounded()};
    const bool rounds = verdict->precision == Precision::int8;
    const Index stride = count * single_->output_shape().size();
    const Index rest = std::clamp(std::ssize(done), passes.first, passes.end);
    const int workers = static_cast<int>(std::min<Index>(workers_, divide_up(passes.end - passes.first, copies_)));
    B::run_workers(workers, [&](int worker) {
      Run<T, B> run(hoisted, buffers(worker));
      for (Index pass = passes.first + worker; pass < rest; pass += workers) {
        receive(worker, pass, done[pass].empty() ? one_pass(run, pass, count, false) : done[pass].data());
      }
      for (Index first = rest + worker * copies_; first < passes.end; first += workers * copies_) {
        const T* outputs = one_pass(run, first, count, rounds);
        if (rounds && !verdict->covers(run.state().steps)) outputs = one_pass(run, first, count, false);
        for (Index pass = first; pass < std::min(first + copies_, passes.end); ++pass) {
          receive(worker, pass, outputs + (pass - first) * stride);
        }
      }
    });
  }

 private:
  /// The check costs about as much as three passes in 8 bits, and smaller networks gain more from sharing a batch.
  static constexpr Index least_rounded_passes = 4;
  static constexpr double least_rounded_products = 5e7;

  static Precision unrounded() {
    if constexpr (requires { B::precision(); }) return B::precision();
    return Precision::fp32;
  }

  const T* one_pass(Run<T, B>& run, Index first, Index examples, bool rounds) const {
    run.state().rounds = rounds;
    run.state().steps.clear();
    if (options_.stop.stop_requested()) fail<Cancelled>("the prediction was cancelled");
    return run.pass({options_.seed, first, examples, orthogonal_ ? &*orthogonal_ : nullptr}).data();
  }

  /// Whether 8 bits will do for the hoisted example. If so, `done` gets the outputs of the first passes, which are
  /// empty for any that the verdict does not cover.
  RoundingVerdict<T> check_rounding(const Run<T, B>& hoisted, std::vector<Tensor<T>>& done) {
    static_assert(!Rounding<B> || std::same_as<typename B::Memory, Host>, "the check reads outputs on the host");
    const Shape& shape = single_->output_shape();
    const RoundingCheck<T> check(shape, single_->closed_form);
    // Job 0 is the first pass in fp32, and job 1 + t is pass t in 8 bits. Each worker takes the next that is free.
    const Index jobs = 1 + check.probes(options_.passes);
    std::vector<Tensor<T>> outputs(jobs);
    std::vector<std::vector<T>> steps(jobs);
    const int workers = static_cast<int>(std::min<Index>(workers_, jobs));
    std::atomic<Index> next = workers;
    B::run_workers(workers, [&](int worker) {
      Run<T, B> run(hoisted, buffers(worker));
      for (Index job = worker; job < jobs; job = next++) {
        outputs[job] = {shape, std::span(one_pass(run, std::max<Index>(job - 1, 0), 1, job > 0), shape.size())};
        steps[job] = run.state().steps;
      }
    });
    auto verdict = check.verdict(outputs[0], std::span(outputs).subspan(1), steps[1]);
    for (Index job = 1; verdict.precision == Precision::int8 && job < jobs; ++job) {
      done.push_back(verdict.covers(steps[job]) ? std::move(outputs[job]) : Tensor<T>());
    }
    return verdict;
  }

  Pass chosen_rates() const {
    Pass pass{.dropout = options_.dropout, .rates = options_.rates};
    if (options_.rates.empty() && !options_.last_layers) return pass;
    const Index layers = net_.planned({example_, pass})->dropout_layers, given = std::ssize(options_.rates);
    const Index last = options_.last_layers.value_or(layers);
    if (given > 0 && given != layers) {
      fail<ArgumentError>("expected a rate for each of ", layers, " dropout layers, got ", given);
    }
    if (last < 1 || last > layers)
      fail<ArgumentError>("expected the last 1 to ", layers, " dropout layers, got ", last);
    pass.rates.resize(std::max(given, layers - last));
    std::fill_n(pass.rates.begin(), layers - last, 0.0);
    return pass;
  }

  std::shared_ptr<const PlannedCall<T, B>> planned_for(Index batch) const {
    return net_.planned(
        {example_.with_batch(batch), single_->request.pass, copies_ == 1, single_->request.closed_form});
  }

  std::vector<OrthogonalMasks::Site> sites() const {
    std::vector<OrthogonalMasks::Site> found;
    for (Index i = 0; i < single_->plan.size(); ++i) {
      const Shape& shape = single_->plan.node(i).shape;
      if (const auto& site = single_->plan.node(i).traits.dropout) {
        found.push_back({*site, site->whole_channels ? shape.channels() : shape.example_size()});
      }
    }
    return found;
  }

  /// Chooses how many examples form a group, and how many passes of it run at once.
  void choose_batch(Index examples) {
    const Plan<T, B>& plan = single_->plan;
    Index largest = 1, hoisted = 1, varying = 0, varying_steps = 0;
    bool skips = false;
    for (Index i = 0; i < plan.size(); ++i) {
      if (!plan.node(i).op || plan.step(i).fixed) continue;
      const Index size = plan.node(i).shape.size();
      largest = std::max(largest, size);
      (plan.step(i).varies ? varying : hoisted) += size;
      varying_steps += plan.step(i).varies;
      skips |= plan.step(i).decisions.skips && plan.node(i).shape.plane_size() > 1;
    }
    if constexpr (requires { B::filling_elements(); }) {
      // A device that one pass would leave mostly idle gains more from a batch of passes than from skipping.
      skips = skips && varying / varying_steps >= divide_up(B::filling_elements(), examples);
    }
    const Index rows = std::max<Index>(B::batch_elements(skips) / largest, 1), passes = options_.passes;
    group_size_ = divide_up(examples, divide_up(examples, rows));
    if (!skips) {
      // Each copy repeats the hoisted work, which is to stay a small share of the whole.
      const double worthwhile = static_cast<double>(passes) * static_cast<double>(varying) / (4.0 * hoisted);
      const auto most = std::clamp<Index>(std::lround(std::min(worthwhile, 1e9)), 1, rows / group_size_);
      copies_ = divide_up(passes, workers_ * divide_up(passes, workers_ * most));
    }
    const Index last_group = (examples - 1) % group_size_ + 1;
    if (!takes_batch(copies_ * group_size_) || !takes_batch(copies_ * last_group)) group_size_ = copies_ = 1;
  }

  /// A network that moves examples off the first axis, or was written for one of them, gets one at a time.
  bool takes_batch(Index batch) const try {
    const auto planned = planned_for(batch);
    return batch == 1 ||
           (planned->keeps_examples_apart && planned->output_shape() == single_->output_shape().with_batch(batch));
  } catch (const ShapeError&) {
    return false;
  }

  const PreparedNetwork<T, B>& net_;
  const PredictOptions& options_;
  Shape example_;
  std::shared_ptr<typename PreparedNetwork<T, B>::Workspaces>
      workspaces_;  // For what is hoisted, then for each worker.
  std::shared_ptr<const PlannedCall<T, B>> single_;
  std::optional<OrthogonalMasks> orthogonal_;
  Index group_size_ = 1, copies_ = 1;
  int workers_ = 1;
  bool may_round_ = false;
};

}  // namespace mcdrop
