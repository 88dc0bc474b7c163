#include <doctest/doctest.h>

#include "support/approx.hpp"
#include "support/scratch.hpp"
#include "support/thread_team.hpp"
#include "train/job.hpp"

namespace mcdrop::test {

TEST_CASE("a team's first gradients and statistics are those of one process with the whole batch") {
  // After one step, Adam's first averages are a tenth of the gradients.
  const auto first_step = [](const Batch<float>& batch, const Team& team) {
    Job job;
    const Cpu::ThreadLimit limit(1);
    Trainer trainer(job.net, squared_loss, {}, 5, team);
    trainer.step(batch, 1e-9);
    return trainer.state();
  };
  const Batch<float> whole{noise({12, 2, 16}), noise({12, 2}, 2)};
  const auto rows = [](const Tensor<float>& all, Index first, Index count) {
    const Index size = all.shape().example_size();
    return Tensor<float>(all.shape().with_batch(count), all.values().subspan(first * size, count * size));
  };
  const std::array<Index, 4> firsts{0, 6, 11, 12};
  std::vector<Archive> states(3);
  ThreadTeam::run(3, [&](const Team& team) {
    const Index first = firsts[team.rank()], count = firsts[team.rank() + 1] - first;
    states[team.rank()] = first_step({rows(whole.input, first, count), rows(whole.target, first, count)}, team);
  });
  CHECK(state_error(states[0], first_step(whole, alone), 1e-3) < 1e-5);
  CHECK(state_error(states[1], states[0]) == 0);
  CHECK(state_error(states[2], states[0]) == 0);
}

TEST_CASE("a team that one member stops, and that resumes, trains as one process does at the same total batch") {
  Job one{.batch = 8};
  const auto expected = one.run();
  const Scratch scratch;
  ThreadTeam::run(2, [&](const Team& team) {
    Job first;
    first.options.team = &team;
    first.options.checkpoints = {scratch / (team.leads() ? "state" : "not shared"), IfPresent::resume};
    Job second = first;
    if (!team.leads()) first.stop_after(4);
    CHECK_THROWS_AS(first.run(), Cancelled);
    const auto history = second.run();
    CHECK(history.back().training == Approx(expected.back().training).epsilon(1e-4));
    CHECK(*history.back().validation == Approx(*expected.back().validation).epsilon(1e-4));
    CHECK(state_error(state(second.net), state(one.net)) < 1e-3);
  });
  CHECK(scratch.list() == std::set<std::string>{"state"});
}

TEST_CASE("every member hears of one whose settings differ") {
  ThreadTeam::run(3, [](const Team& team) {
    Job job;
    job.options.team = &team;
    job.options.epochs += team.rank() == 2 ? 1 : 0;
    CHECK_THROWS_WITH(job.run(), "training: process 2 differs from process 0:\n  epochs: was 3, now 4");
  });
}

}  // namespace mcdrop::test
