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
#include "mcdrop/mc/pass_moments.hpp"
#include "mcdrop/mc/prepared.hpp"
#include "mcdrop/mc/rounding_check.hpp"

namespace mcdrop {

/// Runs a network's passes on a group of examples.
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
    PlanRequest request = request_for(net, example, options);
    request.closed_form = closed_form;
    single_ = net.planned(request);
    choose_design();
    workers_ = static_cast<int>(std::min<Index>(B::threads(), round_));
    may_round_ = options.precision == Precision::automatic && options.passes >= least_rounded_passes &&
                 single_->rounded && rounded_products(single_->rounded->graph()) >= least_rounded_products;
    if (!may_round_) choose_batch(examples);
    if (std::ssize(*workspaces_) <= workers_) workspaces_->resize(workers_ + 1);
  }

  /// The plan for one example.
  const PlannedCall<T, B>& single() const { return *single_; }
  int workers() const { return workers_; }
  Index group_size() const { return group_size_; }
  Buffers& buffers(int worker) { return (*workspaces_)[worker + 1]; }

  const PassDesign& design() const { return design_; }

  /// Runs up to so many passes of the examples of one draw, whose `inputs` lie on the host, and gives their precision.
  /// `goes_on`, if there is one, is asked at the end, and under `until` also whenever the passes so far could suffice.
  Precision run(const std::vector<std::span<const T>>& inputs, Draws draws, Index passes, const Receive& receive,
                const std::function<bool(Index passes)>& goes_on) {
    const Index count = draws.examples_per_draw;
    const Call planned = planned_for(count, copies_);
    draws.orthogonal = orthogonal_ ? &*orthogonal_ : nullptr;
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

    std::vector<Runs> runs;
    runs.reserve(workers_);
    for (int worker = 0; worker < std::min<Index>(workers_, passes); ++worker)
      runs.push_back(runs_for(*planned, worker, hoisted, draws));
    std::vector<Tensor<T>> done;
    const RoundingVerdict<T> verdict = may_round_ ? check_rounding(runs, done) : RoundingVerdict<T>{B::precision()};
    const bool rounds = verdict.precision == Precision::int8;
    const Index stride = count * single_->output_shape().size();
    for (Index begin = 0, end = 0; begin < passes; begin = end) {
      end = std::min(begin + (begin == 0 ? least_rounds : 1) * round_, passes);
      const Index rest = std::clamp(std::ssize(done), begin, end);
      const int workers = static_cast<int>(std::min(std::ssize(runs), divide_up(end - begin, copies_)));
      B::run_workers(workers, [&](int worker) {
        Runs& run = runs[worker];
        for (Index pass = begin + worker; pass < rest; pass += workers) {
          receive(worker, pass, done[pass].empty() ? one_pass(run, pass, false) : done[pass].data());
        }
        for (Index first = rest + worker * copies_; first < end; first += workers * copies_) {
          const T* outputs = one_pass(run, first, rounds);
          if (rounds && !verdict.covers(run.steps())) outputs = one_pass(run, first, false);
          for (Index pass = first; pass < std::min(first + copies_, end); ++pass) {
            receive(worker, pass, outputs + (pass - first) * stride);
          }
        }
      });
      if (goes_on && !goes_on(end)) break;
    }
    return verdict.precision;
  }

 private:
  /// The check costs about as much as three passes in 8 bits, and smaller networks gain more from sharing a batch.
  static constexpr Index least_rounded_passes = 4;
  static constexpr double least_rounded_products = 5e7;

  /// Under `until`, passes run in rounds of at most so many. The first few are needed for any standard error at all.
  static constexpr Index longest_round = 12, least_rounds = 3;

  /// One worker's run of each precision.
  struct Runs {
    Draws draws;
    Run<T, B> exact;
    std::optional<Run<T, B>> rounded{};

    const std::vector<T>& steps() { return rounded->state().steps; }
  };

  Runs runs_for(const PlannedCall<T, B>& planned, int worker, const Run<T, B>& hoisted, const Draws& draws) {
    Runs runs{draws, {planned.plan, buffers(worker), hoisted}};
    if (may_round_) runs.rounded.emplace(*planned.rounded, buffers(worker), hoisted);
    return runs;
  }

  const T* one_pass(Runs& runs, Index first, bool rounds) const {
    if (options_.stop.stop_requested()) fail<Cancelled>("the prediction was cancelled");
    runs.draws.first = first;
    return (rounds ? *runs.rounded : runs.exact).pass(runs.draws).data();
  }

  /// Whether 8 bits will do for the hoisted example. `done` gets the outputs of the first passes, which are empty for
  /// any that have to run again.
  RoundingVerdict<T> check_rounding(std::vector<Runs>& runs, std::vector<Tensor<T>>& done) {
    static_assert(!Rounding<B> || std::same_as<typename B::Memory, Host>, "the check reads outputs on the host");
    const Shape& shape = single_->output_shape();
    const RoundingCheck<T> check(shape, single_->closed_form);
    // The first jobs are passes in fp32, and the others passes in 8 bits. Each worker takes the next that is free.
    const auto drops_channels = [](const OrthogonalMasks::Site& each) { return each.site.whole_channels; };
    const auto trial = check.trial(options_.passes, std::ranges::any_of(sites(), drops_channels));
    const Index exact = trial.exact, jobs = exact + trial.rounded;
    std::vector<Tensor<T>> outputs(jobs);
    std::vector<std::vector<T>> steps(jobs);
    const int workers = static_cast<int>(std::min(std::ssize(runs), jobs));
    std::atomic<Index> next = workers;
    B::run_workers(workers, [&](int worker) {
      for (Index job = worker; job < jobs; job = next++) {
        const bool rounds = job >= exact;
        outputs[job] = {shape, std::span(one_pass(runs[worker], rounds ? job - exact : job, rounds), shape.size())};
        if (rounds) steps[job] = runs[worker].steps();
      }
    });
    auto verdict = check.verdict(std::span(outputs).first(exact), std::span(outputs).subspan(exact), steps[exact]);
    for (Index pass = 0; pass < (verdict.precision == Precision::int8 ? std::max(exact, trial.rounded) : exact);
         ++pass) {
      const Index job = pass < exact ? pass : exact + pass;
      done.push_back(pass < exact || verdict.covers(steps[job]) ? std::move(outputs[job]) : Tensor<T>());
    }
    return verdict;
  }

  Call planned_for(Index examples, Index passes) const {
    PlanRequest request = single_->request;
    request.batch = {examples, passes, !options_.share_masks && examples > 1};
    return net_.planned(request);
  }

  void choose_design() {
    const Index passes = options_.passes, longest = options_.until ? longest_round : OrthogonalMasks::longest;
    design_ = {.passes = passes, .measures_error = options_.standard_error};
    round_ = options_.until ? std::min(longest, passes) : passes;
    if (options_.masks == Masks::independent) return;
    design_.block = options_.standard_error ? OrthogonalMasks::block_for_errors(passes, sites(), longest) : longest;
    orthogonal_.emplace(passes, sites(), design_.block);
    if (design_.block > 1) design_.imbalance = orthogonal_->imbalance();
    if (options_.until) round_ = design_.block;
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
    const Index rows = std::max<Index>(B::batch_elements(skips) / largest, 1), passes = round_;
    group_size_ = skips && !options_.share_masks ? 1 : divide_up(examples, divide_up(examples, rows));
    if (!skips && varying > 0)
      copies_ = divide_up(passes, workers_ * divide_up(passes, workers_ * (rows / group_size_)));
    if (!can_stack()) copies_ = 1;
    if (!can_stack()) group_size_ = 1;
  }

  bool can_stack() const try { return planned_for(group_size_, copies_) != nullptr; } catch (const ShapeError&) {
    return false;
  }

  const PreparedNetwork<T, B>& net_;
  const PredictOptions& options_;
  std::shared_ptr<typename PreparedNetwork<T, B>::Workspaces>
      workspaces_;  // For what is hoisted, then for each worker.
  Call single_;
  std::optional<OrthogonalMasks> orthogonal_;
  PassDesign design_{};
  Index round_ = 1;  // So many passes run before it is asked whether more are needed.
  Index group_size_ = 1, copies_ = 1;
  int workers_ = 1;
  bool may_round_ = false;
};

}  // namespace mcdrop
