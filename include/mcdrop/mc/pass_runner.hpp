#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/mc/batching.hpp"
#include "mcdrop/mc/pass_moments.hpp"
#include "mcdrop/mc/precision_trials.hpp"
#include "mcdrop/mc/prepared.hpp"

namespace mcdrop {

/// Runs a network's passes on a group of examples. Each worker takes whole passes.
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
    PlanRequest request = request_for(net, example, options);
    request.closed_form = closed_form;
    single_ = net.planned(request);
    choose_design();
    workers_ = static_cast<int>(std::min<Index>(B::threads(), round_));
    rounds_ = what_to_round(*single_, options);
    // Rounding would magnify last-bit differences that depend on the batch, so 8-bit convolutions take one example at a
    // time.
    if (rounds_ != Rounds::convolutions) choose_batch(examples);
    if (std::ssize(*workspaces_) <= workers_) workspaces_->resize(workers_ + 1);
  }

  /// The plan for one example.
  const PlannedCall<T, B>& single() const { return *single_; }
  int workers() const { return workers_; }
  Index group_size() const { return batch_.examples; }
  Buffers& buffers(int worker) { return (*workspaces_)[worker + 1]; }

  const PassDesign& design() const { return design_; }

  /// Runs up to `passes` passes on one group, whose `inputs` lie on the host, and returns the precision that they ran
  /// in. `goes_on`, if given, is called after the last pass, and under `until` also after each round; false stops the
  /// run.
  Precision run(const std::vector<std::span<const T>>& inputs, Draws draws, Index passes, const Receive& receive,
                const std::function<bool(Index passes)>& goes_on) {
    draws.orthogonal = orthogonal_ ? &*orthogonal_ : nullptr;
    std::vector<std::shared_ptr<T>> buffers;
    std::vector<const T*> arrays;
    for (const std::span<const T> input : inputs) {
      buffers.push_back(workspaces_->front().take(std::ssize(input)));
      B::Memory::upload(input.data(), buffers.back().get(), std::ssize(input));
      arrays.push_back(buffers.back().get());
    }
    const auto runs_of = [&](const Call& planned, Index workers) {
      return GroupRuns<T, B>(*planned, rounds_ == Rounds::convolutions, arrays, draws,
                             std::span(*workspaces_).first(workers + 1), options_.stop);
    };
    const Call planned = planned_for(draws.examples_per_draw, batch_.passes);
    GroupRuns<T, B> runs = runs_of(planned, std::min<Index>(workers_, passes));
    FinishedPasses<T> done;
    Anchors<T> anchors;
    RoundingVerdict<T> verdict{B::precision()};
    if (rounds_ == Rounds::convolutions) verdict = try_rounded_convolutions(runs, passes, done);
    if (rounds_ == Rounds::deviations && batch_.passes == 1)
      verdict.precision = try_deviations(runs, runs, anchors, done);
    if (rounds_ == Rounds::deviations && batch_.passes > 1) {
      const Call one_pass = planned_for(draws.examples_per_draw, 1);
      GroupRuns<T, B> single = runs_of(one_pass, std::min(workers_, 2));
      verdict.precision = try_deviations(single, runs, anchors, done);
    }
    for (Index begin = 0, end = 0; begin < passes; begin = end) {
      end = std::min(begin + (begin == 0 ? least_rounds : 1) * round_, passes);
      run_passes(runs, begin, end, verdict, done, receive);
      if (goes_on && !goes_on(end)) break;
    }
    return verdict.precision;
  }

 private:
  /// Under `until`, passes run in rounds of at most `longest_round`. A standard error needs `least_rounds` of them.
  static constexpr Index longest_round = 12, least_rounds = 3;

  void run_passes(GroupRuns<T, B>& runs, Index begin, Index end, const RoundingVerdict<T>& verdict,
                  const FinishedPasses<T>& done, const Receive& receive) const {
    const bool rounds = rounds_ == Rounds::convolutions && verdict.precision == Precision::int8;
    const Index rest = std::clamp(std::ssize(done), begin, end), copies = batch_.passes;
    const int workers = static_cast<int>(std::min<Index>(runs.workers(), divide_up(end - begin, copies)));
    B::run_workers(workers, [&](int worker) {
      for (Index pass = begin + worker; pass < rest; pass += workers) {
        receive(worker, pass, done[pass].empty() ? runs.pass(worker, pass) : done[pass].data());
      }
      for (Index first = rest + worker * copies; first < end; first += workers * copies) {
        T* outputs = runs.pass(worker, first, rounds);
        verdict.correct(outputs);
        if (rounds && !verdict.covers(runs.steps(worker))) outputs = runs.pass(worker, first);
        for (Index pass = first; pass < std::min(first + copies, end); ++pass)
          receive(worker, pass, outputs + (pass - first) * runs.size());
      }
    });
  }

  /// Whether the plan applies masks example by example. Anchors need that too, since no row may then be shared by
  /// examples.
  bool keeps_masks_apart() const { return !options_.share_masks || rounds_ == Rounds::deviations; }

  Call planned_for(Index examples, Index passes) const {
    PlanRequest request = single_->request;
    request.batch = {examples, passes, keeps_masks_apart() && examples > 1};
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
        Index units = site->whole_channels ? node.shape.channels() : node.shape.example_size();
        if (node.template as<ops::Heads>())
          units = units / node.shape[3] * single_->plan.graph()[node.inputs[1]].shape[1];
        found.push_back({*site, units});
      }
    }
    return found;
  }

  void choose_batch(Index examples) {
    batch_ = batch_for(*single_, examples, round_, workers_, keeps_masks_apart());
    if (!can_stack()) batch_.passes = 1;
    if (!can_stack()) batch_.examples = 1;
  }

  bool can_stack() const try {
    return planned_for(batch_.examples, batch_.passes) != nullptr;
  } catch (const ShapeError&) {
    return false;
  }

  const PreparedNetwork<T, B>& net_;
  const PredictOptions& options_;
  std::shared_ptr<typename PreparedNetwork<T, B>::Workspaces>
      workspaces_;  // For what is hoisted, then for each worker.
  Call single_;
  std::optional<OrthogonalMasks> orthogonal_;
  PassDesign design_{};
  Index round_ = 1;  // The passes between two checks of `until`.
  BatchSize batch_;
  int workers_ = 1;
  Rounds rounds_ = Rounds::nothing;
};

}  // namespace mcdrop
