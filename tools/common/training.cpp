#include "common/training.hpp"

#include <optional>

#include "common/html.hpp"
#include "common/interrupts.hpp"
#include "common/loss_curves.hpp"
#include "common/progress.hpp"
#include "mcdrop/train/train.hpp"

namespace mcdrop::tools {

void TrainingRun::add_options(Command command) {
  command.option("--out", out_, "The model to write").value_name("MODEL.safetensors").required();
  command.flag("--resume", resume_, "Go on from the checkpoint beside the model, if there is one");
  command.flag("--force", force_, "Replace an earlier model or checkpoint");
  command.option("--checkpoint-minutes", minutes_, "Between checkpoints, besides those after each epoch")
      .show_default();
}

void TrainingRun::check(ResultPaths paths, const Team& team) const {
  if (!(minutes_ >= 0)) fail<ArgumentError>("--checkpoint-minutes: expected 0 or more, got ", minutes_);
  for (const auto& path : results()) paths.claim(path);
  if (!team.leads() || !exists(out_)) return;
  if (out_.extension() != ".safetensors") {
    fail_on(out_, "exists and is not named as a model; choose an --out that ends in .safetensors");
  }
  if (!force_ && !(resume_ && has_progress())) {
    fail_on(out_, "a model is already there; choose another --out, or replace it with --force");
  }
}

void TrainingRun::run(const CommonOptions& common, const Console& console, const Settings& settings,
                      const std::function<void(const TrainOptions&)>& train) const {
  const bool leads = common.team->leads();
  if (leads) {
    make_folder_for(out_);
    for (const auto& path : results()) PendingFile::discard_leftovers(path);
  }
  ProgressBar bar(console, "training");
  std::optional<Index> resumed_at;
  const auto show = [&](const Progress& now) {
    const Index done = now.epoch * now.steps + now.step, first = resumed_at.value_or(0);
    const std::string status = text("epoch ", now.epoch + 1, " of ", now.epochs, ": loss ", decimals(now.loss, 4));
    bar.update(done, now.epochs * now.steps, status, ProgressBar::Clock::now(), first);
    if (now.step < now.steps) return;
    bar.clear();
    console.say(status, now.validation_loss ? ", validation " + decimals(*now.validation_loss, 4) : "");
  };
  const auto saved = [&](const History& history) {
    if (!resumed_at && resumed_at.emplace(history.steps) > 0) console.say("Resuming after step ", history.steps);
    write_file(beside(".loss.csv"), loss_table(history));
    write_file(beside(".loss.html"), loss_page(out_.filename(), history));
  };

  const Interrupts stoppable;
  const IfPresent if_present = resume_ ? IfPresent::resume : force_ ? IfPresent::replace : IfPresent::refuse;
  try {
    train({.threads = common.threads,
           .progress = leads ? std::function<void(const Progress&)>(show) : nullptr,
           .stop = Interrupts::token(),
           .checkpoints = {checkpoint(), if_present, std::chrono::duration<double>(60 * minutes_), settings, saved},
           .team = common.team});
  } catch (const Cancelled& stop) {
    fail<Cancelled>(stop.what(), "; the same command with --resume goes on from ", checkpoint().string());
  } catch (const CheckpointError& error) {
    fail<CheckpointError>(error.what(),
                          "\n--resume goes on with the same data and settings; --force alone starts afresh");
  }
}

std::filesystem::path TrainingRun::beside(const std::string& ending) const {
  auto path = out_.extension() == ".safetensors" ? out_.parent_path() / out_.stem() : out_;
  return path += ending;
}

bool TrainingRun::has_progress() const {
  return exists(checkpoint()) && to_checkpoint(read_safetensors(checkpoint())).history.steps > 0;
}

}  // namespace mcdrop::tools
