#pragma once

// The first passes of a group, which decide whether 8 bits are accurate enough for it. Convolutions round their whole
// input, and linear layers only its deviation from the first pass.

#include <algorithm>
#include <atomic>
#include <vector>

#include "mcdrop/mc/group_runs.hpp"
#include "mcdrop/mc/rounding_check.hpp"

namespace mcdrop {

/// The outputs of the trial's passes, kept so that they need not run again. An empty tensor marks a pass that must be
/// rerun.
template <class T>
using FinishedPasses = std::vector<Tensor<T>>;

namespace detail {

template <class T>
std::vector<const T*> arrays_of(std::span<const Tensor<T>> passes, Index first = 0) {
  std::vector<const T*> arrays(passes.size());
  std::ranges::transform(passes, arrays.begin(), [=](const Tensor<T>& pass) { return pass.data() + first; });
  return arrays;
}

/// Whether a node's values may be any real number, as logits may and probabilities may not.
template <class T, class B>
bool is_unbounded(const Graph<T, B>& graph, const Node<T, B>& node) {
  if (node.template as<ops::Sum>() || node.template as<ops::Resample>())
    return std::ranges::any_of(node.inputs, [&](Index input) { return is_unbounded(graph, graph[input]); });
  const auto* dense = node.template as<ops::Dense>();
  return dense ? !dense->activation : ops::PassConvolution::of(node).has_value();
}

}  // namespace detail

/// Tries 8-bit convolutions on a group of one example.
template <class T, class B>
RoundingVerdict<T> try_rounded_convolutions(GroupRuns<T, B>& runs, Index passes, FinishedPasses<T>& done) {
  const PlannedCall<T, B>& planned = runs.planned();
  const Shape& shape = planned.output_shape();
  const RoundingCheck<T> check(shape, planned.closed_form);
  const auto trial = check.trial(passes);
  std::vector<Tensor<T>> rounded;
  std::vector<std::vector<T>> steps(trial.rounded);
  // Runs the passes that are still lacking, the slower ones in fp32 first. Each worker takes the next that is free.
  const auto run_up_to = [&](Index exact_end, Index rounded_end) {
    const Index first_exact = std::ssize(done), first_rounded = std::ssize(rounded), exact = exact_end - first_exact;
    const Index jobs = exact + rounded_end - first_rounded;
    done.resize(exact_end), rounded.resize(rounded_end);
    const int workers = static_cast<int>(std::min<Index>(runs.workers(), jobs));
    std::atomic<Index> next = workers;
    B::run_workers(workers, [&](int worker) {
      for (Index job = worker; job < jobs; job = next++) {
        const bool rounds = job >= exact;
        const Index pass = rounds ? first_rounded + job - exact : first_exact + job;
        (rounds ? rounded : done)[pass] = {shape, std::span<const T>(runs.pass(worker, pass, rounds), shape.size())};
        if (rounds) steps[pass] = runs.steps(worker);
      }
    });
  };
  run_up_to(2, 2);
  if (check.is_hopeless(detail::arrays_of<T>(done), detail::arrays_of<T>(rounded))) return {Precision::fp32};
  run_up_to(trial.exact, trial.rounded);
  const bool may_shift = planned.closed_form || detail::is_unbounded(*planned.graph, planned.graph->output());
  auto verdict = check.verdict(detail::arrays_of<T>(done), detail::arrays_of<T>(rounded), steps[0], may_shift);
  for (Index pass = trial.exact; verdict.precision == Precision::int8 && pass < trial.rounded; ++pass) {
    verdict.correct(rounded[pass].data());
    done.push_back(verdict.covers(steps[pass]) ? std::move(rounded[pass]) : Tensor<T>());
  }
  return verdict;
}

/// Pass 0 runs in fp32 and gives the anchors. Pass 1 runs in both precisions, which gives each example's error, and a
/// few more in 8 bits give its spread. `single` takes one pass at a time, and `runs`, which may be the same, any
/// number.
template <class T, class B>
Precision try_deviations(GroupRuns<T, B>& single, GroupRuns<T, B>& runs, Anchors<T>& anchors, FinishedPasses<T>& done) {
  const PlannedCall<T, B>& planned = runs.planned();
  const Index copies = planned.request.batch.passes, size = runs.size(), each = planned.output_shape().size();
  const auto kept = [=](const T* outputs) { return Tensor<T>(Shape{size}, std::span(outputs, size)); };
  done.resize(2);
  // With more than two threads, the two passes take turns and each gets them all.
  const int together = B::threads() == 2 ? single.workers() : 1;
  B::run_workers(together, [&](int worker) {
    for (Index pass = worker; pass < 2; pass += together) {
      single.state(worker).anchors = pass == 0 ? &anchors : nullptr;
      done[pass] = kept(single.pass(worker, pass));
    }
  });
  anchors.complete = true;
  runs.use(&anchors);

  const auto check = RoundingCheck<T>::of_rows(planned.output_shape(), planned.closed_form);
  const Index probes = check.probes_of_deviations(), jobs = round_up(divide_up(probes, copies), runs.workers());
  std::vector<Tensor<T>> rounded(jobs * copies);
  B::run_workers(runs.workers(), [&](int worker) {
    for (Index first = worker * copies; first < jobs * copies; first += runs.workers() * copies) {
      const T* outputs = runs.pass(worker, first + 1);
      for (Index i = 0; i < copies; ++i) rounded[first + i] = kept(outputs + i * size);
    }
  });
  std::vector<char> exact(size / each);
  for (Index n = 0; n < std::ssize(exact); ++n) {
    exact[n] = !check.hides_deviations(done[1].data() + n * each,
                                       detail::arrays_of<T>(std::span(rounded).first(probes), n * each));
  }
  const Index failed = std::ranges::count(exact, 1);
  if (failed == 0) std::ranges::move(std::span(rounded).subspan(1), std::back_inserter(done));
  if (failed > 0) anchors.exact = exact;
  if (failed == std::ssize(exact)) runs.use(nullptr);
  return failed == std::ssize(exact) ? Precision::fp32 : Precision::int8;
}

}  // namespace mcdrop
