#include <doctest/doctest.h>

#include "support/approx.hpp"
#include "support/scratch.hpp"
#include "train/job.hpp"

namespace mcdrop::test {

Job job_with_checkpoint(const std::filesystem::path& path, IfPresent if_present = IfPresent::resume) {
  Job job;
  job.options.checkpoints = {.path = path, .if_present = if_present, .settings = {{"data", "noise"}}};
  return job;
}

TEST_CASE("a training that is stopped at any step, and resumed, ends with the bits of an unbroken one") {
  Job unbroken;
  const auto expected = unbroken.run();
  for (Index steps = 1; steps < 18; ++steps) {
    INFO("stopped after step ", steps);
    const Scratch scratch;
    Job first = job_with_checkpoint(scratch / "state"), second = first;
    first.stop_after(steps);
    CHECK_THROWS_AS(first.run(), Cancelled);
    CHECK(to_checkpoint(read_safetensors(scratch / "state")).history.steps == steps);
    second.read_ahead = true;
    const auto history = second.run();
    CHECK((second.weights() == unbroken.weights()));
    REQUIRE(history.size() == 3);
    for (std::size_t i = 0; i < 3; ++i) CHECK(history[i].training == expected[i].training);
    CHECK(history.back().validation == expected.back().validation);
  }
}

TEST_CASE("a validation that a stop cuts short is made up for") {
  const Scratch scratch;
  Job unbroken, first = job_with_checkpoint(scratch / "state"), second = first;
  std::stop_source source;
  first.options.stop = source.get_token();
  const auto held_out = first.data(10, 3);
  const Batches<float> stopping{
      held_out.count, [&](Index epoch, Index step) { return source.request_stop(), held_out.at(epoch, step); }};
  CHECK_THROWS_AS(train(first.net, squared_loss, first.data(24, 1), stopping, first.options), Cancelled);
  CHECK(!to_checkpoint(read_safetensors(scratch / "state")).history.epochs.at(0).validation);
  CHECK(second.run()[0].validation == unbroken.run()[0].validation);
}

TEST_CASE("checkpoints come at the start, after each epoch, and when their time is up") {
  const Scratch scratch;
  std::vector<Index> saved_at;
  Job job = job_with_checkpoint(scratch / "state", IfPresent::replace);
  job.options.checkpoints.saved = [&](const History& history) { saved_at.push_back(history.steps); };
  job.run();
  CHECK(saved_at == std::vector<Index>{0, 6, 12, 18});
  job.options.checkpoints.interval = {};
  job.run();
  CHECK(saved_at.size() == 4 + 19);
  CHECK(scratch.list() == std::set<std::string>{"state"});
}

TEST_CASE("a checkpoint is not lost to another training, and the difference is named") {
  const Scratch scratch;
  job_with_checkpoint(scratch / "state").run();
  const std::string before = read_file(scratch / "state");
  CHECK_THROWS_AS(job_with_checkpoint(scratch / "state", IfPresent::refuse).run(), CheckpointError);

  Job other = job_with_checkpoint(scratch / "state");
  other.options.learning_rate = 0.02;
  other.options.checkpoints.settings["data"] = "scans";
  CHECK_THROWS_WITH(other.run(), doctest::Contains("data: was noise, now scans\n  learning rate: was 0.01, now 0.02"));
  CHECK((read_file(scratch / "state") == before));

  scratch.write("state", before.substr(0, before.size() - 1));
  CHECK_THROWS_WITH(job_with_checkpoint(scratch / "state").run(), doctest::Contains("state: cut short"));
}

TEST_CASE("a loss that is not finite leaves the last good checkpoint") {
  const Scratch scratch;
  Job job = job_with_checkpoint(scratch / "state");
  const auto good = job.data(24, 1);
  const Batches<float> spoilt{good.count, [&](Index epoch, Index step) {
                                Batch<float> batch = good.at(epoch, step);
                                if (epoch == 1 && step == 2) batch.target[0] = NAN;
                                return batch;
                              }};
  CHECK_THROWS_WITH(train(job.net, squared_loss, spoilt, job.options), doctest::Contains("the loss is"));
  CHECK(to_checkpoint(read_safetensors(scratch / "state")).history.steps == 6);

  Job unbroken;
  unbroken.run();
  job.run();
  CHECK((job.weights() == unbroken.weights()));
}

TEST_CASE("a stored checkpoint of version 1 goes on to the same end") {
  const Scratch scratch;
  Job unbroken,
      resumed = job_with_checkpoint(scratch.write("state", read_file(MCDROP_TESTS "/train/version-1.checkpoint")));
  std::optional<Index> first_step;
  resumed.options.progress = [&](const Progress& now) {
    first_step = first_step.value_or(now.epoch * now.steps + now.step);
  };
  CHECK(resumed.run()[1].training == Approx(unbroken.run()[1].training).epsilon(1e-4));
  CHECK(first_step == 9);
  CHECK(state_error(state(resumed.net), state(unbroken.net)) < 1e-3);
}

}  // namespace mcdrop::test
