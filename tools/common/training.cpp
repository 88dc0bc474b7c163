#include "common/training.hpp"

#include <optional>

#include "common/interrupts.hpp"
#include "common/pages/html.hpp"
#include "common/pages/loss_curves.hpp"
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

void TrainingRun::check(ResultPaths paths, const CommonOptions& common) const {
  if (!(minutes_ >= 0)) fail<ArgumentError>("--checkpoint-minutes: expected 0 or more, got ", minutes_);
  for (const auto& path : results()) paths.claim(path);
  if (common.team->leads()) check_files(common);
}

/// Tasks that each run the same training alone take turns, and so the later ones find it finished.
IfPresent TrainingRun::if_present(const CommonOptions& common) const {
  if (resume_ || (common.one_of_tasks && !force_)) return IfPresent::resume;
  return force_ ? IfPresent::replace : IfPresent::refuse;
}

void TrainingRun::check_files(const CommonOptions& common) const {
  if (exists(out_) && out_.extension() != ".safetensors") {
    fail_on(out_, "exists and is not named as a model; choose an --out that ends in .safetensors");
  }
  if (force_) return;
  const auto has_progress = [&] {
    return exists(checkpoint()) && to_checkpoint(read_safetensors(checkpoint())).history.steps > 0;
  };
  if (exists(out_) && !(if_present(common) == IfPresent::resume && has_progress())) {
    fail_on(out_, "a model is already there; choose another --out, or replace it with --force");
  }
  // A training writes its table before its page, and the table starts with the heading.
  const std::filesystem::path table = beside(".loss.csv"), page = beside(".loss.html");
  const std::string heading = loss_table({});
  if (exists(table) ? read_part(table, 0, std::ssize(heading)) != heading : exists(page) && !exists(checkpoint())) {
    fail_on(exists(table) ? table : page,
            "exists and is not a training's; choose another --out, or replace it with --force");
  }
}

void TrainingRun::lock(const CommonOptions& common) const try {
  make_folder_for(out_);
  lock_.emplace(checkpoint().replace_filename(text('.', checkpoint().filename().string(), ".lock")),
                common.one_of_tasks);
  check_files(common);  // Another training may have ended since the first check.
  PendingFile::discard_leftovers(absolute(out_).parent_path());
} catch (const Busy&) {
  fail_on(out_, "another training is writing this model now; choose another --out");
}

void TrainingRun::run(const CommonOptions& common, const Console& console, const Settings& settings,
                      const std::function<void(const TrainOptions&)>& train, const Settings& later_settings) const {
  const bool leads = common.team->leads();
  if (leads) lock(common);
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
  try {
    train({.threads = common.threads,
           .progress = leads ? std::function<void(const Progress&)>(show) : nullptr,
           .stop = Interrupts::token(),
           .checkpoints = {checkpoint(), if_present(common), std::chrono::duration<double>(60 * minutes_), settings,
                           saved, later_settings},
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

}  // namespace mcdrop::tools
