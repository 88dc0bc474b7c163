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
/// mostly idle, a run takes several passes of the group at once. Passes that may run in 8 bits take one
/// example at a time, since each example is checked by itself, and since rounding would magnify any trace that the
/// others left on it.
template <class T, class B>
class PassRunner {
 public:
  using Call = typename PreparedNetwork<T, B>::Call;
  using Buffers = Workspace<T, typename B::Memory>;
  /// Takes one pass's outputs for the group, which lie in the back end's memory. It is called on the worker's thread.
  using Receive = std::function<void(int worker, Index pass, const T* outputs)>;

  /// `example` describes one of the `examples` that are to be run.
  PassRunner(const PreparedNetwork<T, B>& net, const Named<TensorType>& example, Index examples,
             const PredictOptions& options, bool closed_form)
      : net_(net), options_(options), workspaces_(net.borrow_workspaces()) {
    if (options.precision != Precision::automatic && options.precision != Precision::fp32) {
      fail<ArgumentError>("expected the precision auto or fp32, got ", name_of(options.precision));
    }
    single_ = net.planned({example, chosen_rates(example), {options.output}, closed_form});
    workers_ = static_cast<int>(std::min<Index>(B::threads(), options.passes));
    may_round_ = options.precision == Precision::automatic && options.passes >= least_rounded_passes &&
                 single_->rounded && rounded_products(single_->rounded->graph()) >= least_rounded_products;
    if (!may_round_) choose_batch(examples);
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

  /// `inputs` hold `count` examples, on the host. If there is no `verdict` on their precision yet, this reaches one.
  void run(const std::vector<std::span<const T>>& inputs, Index count, PassRange passes,
           std::optional<RoundingVerdict<T>>& verdict, const Receive& receive) {
    const Call planned = planned_for({count, copies_});
    std::vector<std::shared_ptr<T>> buffers;
    std::vector<const T*> arrays;
    for (const std::span<const T> input : inputs) {
      buffers.push_back(workspaces_->front().take(std::ssize(input)));
      B::Memory::upload(input.data(), buffers.back().get(), std::ssize(input));
      arrays.push_back(buffers.back().get());
    }
    Run<T, B> hoisted(may_round_ ? *planned->rounded : planned->plan, workspaces_->front());
    hoisted.feed(arrays);
    hoisted.hoist();

    std::vector<Tensor<T>> done;
    if (!verdict) verdict = may_round_ ? check_rounding(planned, hoisted, done) : RoundingVerdict<T>{B::precision()};
    const bool rounds = verdict->precision == Precision::int8;
    const Index stride = count * single_->output_shape().size();
    const Index rest = std::clamp(std::ssize(done), passes.first, passes.end);
    const int workers = static_cast<int>(std::min<Index>(workers_, divide_up(passes.end - passes.first, copies_)));
    B::run_workers(workers, [&](int worker) {
      Runs run = runs_for(*planned, worker, hoisted);
      for (Index pass = passes.first + worker; pass < rest; pass += workers) {
        receive(worker, pass, done[pass].empty() ? one_pass(run, pass, count, false) : done[pass].data());
      }
      for (Index first = rest + worker * copies_; first < passes.end; first += workers * copies_) {
        const T* outputs = one_pass(run, first, count, rounds);
        if (rounds && !verdict->covers(run.steps())) outputs = one_pass(run, first, count, false);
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

  /// One worker's run of each precision.
  struct Runs {
    Run<T, B> exact;
    std::optional<Run<T, B>> rounded;

    const std::vector<T>& steps() { return rounded->state().steps; }
  };

  Runs runs_for(const PlannedCall<T, B>& planned, int worker, const Run<T, B>& hoisted) {
    Runs runs{{planned.plan, buffers(worker), hoisted}, {}};
    if (may_round_) runs.rounded.emplace(*planned.rounded, buffers(worker), hoisted);
    return runs;
  }

  const T* one_pass(Runs& runs, Index first, Index examples, bool rounds) const {
    if (options_.stop.stop_requested()) fail<Cancelled>("the prediction was cancelled");
    Run<T, B>& run = rounds ? *runs.rounded : runs.exact;
    return run.pass({options_.seed, first, examples, orthogonal_ ? &*orthogonal_ : nullptr}).data();
  }

  /// Whether 8 bits will do for the hoisted example. If so, `done` gets the outputs of the first passes, which are
  /// empty for any that the verdict does not cover.
  RoundingVerdict<T> check_rounding(const Call& planned, const Run<T, B>& hoisted, std::vector<Tensor<T>>& done) {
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
      Runs run = runs_for(*planned, worker, hoisted);
      for (Index job = worker; job < jobs; job = next++) {
        outputs[job] = {shape, std::span(one_pass(run, std::max<Index>(job - 1, 0), 1, job > 0), shape.size())};
        steps[job] = run.steps();
      }
    });
    auto verdict = check.verdict(outputs[0], std::span(outputs).subspan(1), steps[1]);
    for (Index job = 1; verdict.precision == Precision::int8 && job < jobs; ++job) {
      done.push_back(verdict.covers(steps[job]) ? std::move(outputs[job]) : Tensor<T>());
    }
    return verdict;
  }

  Pass chosen_rates(const Named<TensorType>& example) const {
    Pass pass{.dropout = options_.dropout, .rates = options_.rates};
    if (options_.rates.empty() && !options_.last_layers) return pass;
    const Index layers = net_.planned({example, pass, {options_.output}})->graph->dropout_sites(),
                given = std::ssize(options_.rates);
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

  Call planned_for(BatchSize batch) const {
    PlanRequest request = single_->request;
    request.batch = batch;
    return net_.planned(request);
  }

  std::vector<OrthogonalMasks::Site> sites() const {
    std::vector<OrthogonalMasks::Site> found;
    for (const Node<T, B>& node : single_->plan.graph()) {
      if (const auto& site = node.traits.dropout) {
        found.push_back({*site, site->whole_channels ? node.shape.channels() : node.shape.example_size()});
      }
    }
    return found;
  }

  /// Chooses how many examples form a group, and how many passes of it run at once.
  void choose_batch(Index examples) {
    Index largest = 1, varying = 0, varying_nodes = 0;
    bool skips = false;
    for (const Node<T, B>& node : single_->plan.graph()) {
      if (!node.op || node.stage == Stage::weights) continue;
      largest = std::max(largest, node.shape.size());
      if (node.stage == Stage::pass) varying += node.shape.size(), ++varying_nodes;
      skips |= node.template as<ops::SkipChannels>() && node.shape.plane_size() > 1;
    }
    // A device that one pass would leave mostly idle gains more from a batch of passes than from skipping.
    skips = skips && varying / varying_nodes >= divide_up(B::filling_elements(), examples);
    const Index rows = std::max<Index>(B::batch_elements(skips) / largest, 1), passes = options_.passes;
    group_size_ = divide_up(examples, divide_up(examples, rows));
    if (!skips && varying > 0)
      copies_ = divide_up(passes, workers_ * divide_up(passes, workers_ * (rows / group_size_)));
    if (!can_stack({group_size_, copies_})) copies_ = 1;
    if (!can_stack({group_size_, copies_})) group_size_ = 1;
  }

  bool can_stack(BatchSize batch) const try { return planned_for(batch) != nullptr; } catch (const ShapeError&) {
    return false;
  }

  const PreparedNetwork<T, B>& net_;
  const PredictOptions& options_;
  std::shared_ptr<typename PreparedNetwork<T, B>::Workspaces>
      workspaces_;  // For what is hoisted, then for each worker.
  Call single_;
  std::optional<OrthogonalMasks> orthogonal_;
  Index group_size_ = 1, copies_ = 1;
  int workers_ = 1;
  bool may_round_ = false;
};

}  // namespace mcdrop
