#pragma once

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/results.hpp"
#include "mcdrop/core/team.hpp"
#include "mrs/quantify/results_table.hpp"
#include "mrs/quantify/study_page.hpp"
#include "mrs/replacing.hpp"
#include "mrs/spectrum_inputs.hpp"

namespace mcdrop::mrs::tool {

/// What came of one input, before anything is written.
struct Outcome {
  std::string page{}, rows{}, fingerprint{};
  std::string summary{};    ///< For the line that names its page.
  std::string estimates{};  ///< A table for the terminal.
  std::string messages{};   ///< Its warnings and its error.

  bool failed() const { return page.empty(); }

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Outcome, page, rows, fingerprint, summary, estimates, messages)
};

/// Gives the leader the outcomes of all members, each of whom has filled in those that it takes.
inline void gather(std::vector<Outcome>& outcomes, const Team& team) {
  if (team.size() == 1) return;
  std::string bytes;
  nlohmann::json::to_cbor(outcomes, bytes);
  const std::vector<std::string> all = team.gather(bytes);
  for (int rank = 1; rank < team.size() && team.leads(); ++rank) {
    const auto theirs = nlohmann::json::from_cbor(all[rank]);
    for (std::size_t i = rank; i < outcomes.size(); i += team.size()) theirs[i].get_to(outcomes[i]);
  }
}

/// What `quantify` writes: a page for each spectrum, results.csv and index.html.
class StudyFolder {
 public:
  /// Fails now, and not after the work, if the table cannot take the results. It creates nothing.
  StudyFolder(std::filesystem::path folder, bool millimolar, Replacing replacing, tools::ResultPaths paths,
              const std::string& first_name)
      : folder_(std::move(folder)),
        millimolar_(millimolar),
        replacing_(replacing),
        paths_(std::move(paths)),
        table_(paths_.claim(table_path())) {
    table_.check_unit(unit_name(millimolar_), replacing_.force ? first_name : "");
  }

  /// Writes the pages, and passes on the messages in the order of the inputs. The table is saved whenever an eighth of
  /// it is new: a run that is stopped keeps most of its work, and the time spent on saving stays linear.
  void record(std::span<const SpectrumInput> inputs, const std::vector<Outcome>& outcomes, tools::Console& console) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      *console.errors << outcomes[i].messages;
      if (outcomes[i].failed()) failed_.push_back(inputs[i].name);
    }
    console.failed |= !failed_.empty();
    if (std::ranges::all_of(outcomes, &Outcome::failed)) return;

    tools::make_folder_for(table_path());
    const FolderLock lock(folder_);
    const bool due = 8 * (unsaved_.size() + inputs.size()) >= table_.spectra().size();
    if (due) reload();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (outcomes[i].failed()) continue;
      failed_.push_back(inputs[i].name);
      console.attempt([&] {
        add(inputs[i].name, outcomes[i], console);
        failed_.pop_back();
      });
    }
    if (due) save();
  }

  /// Saves the table and writes the index, under another name if a spectrum's page or the user's file has its own.
  void finish(const tools::Console& console) {
    if (written_.empty()) return;
    const FolderLock lock(folder_);
    reload();
    save();
    const auto usual = folder_ / "index.html",
               index = !exists(usual) || is_index(usual) ? usual : folder_ / "study-index.html";
    replacing_.check(paths_.claim(index), study_page_mark);
    write_file(index, study_page(table_, millimolar_, failed_));
    console.say("Wrote ", table_path().string(), " and ", index.string());
  }

 private:
  static bool is_index(const std::filesystem::path& page) {
    return is_regular_file(page) && read_part(page, 0, 1 << 16).find(study_page_mark) != std::string::npos;
  }

  void add(const std::string& name, const Outcome& outcome, const tools::Console& console) {
    const auto page = paths_.claim(folder_ / (name + ".html"));
    if (!is_index(page)) replacing_.check(page, "Lee and Kim's figure");
    check_fits(table_, name, outcome.fingerprint);
    write_file(page, outcome.page);
    table_.set(name, unit_name(millimolar_), {outcome.rows, outcome.fingerprint});
    written_.insert(name);
    table_.remove_other_names(name, written_);
    unsaved_.push_back(name);
    console.say("Wrote ", page.string(), ": ", outcome.summary);
  }

  void check_fits(const ResultsTable& table, const std::string& name, const std::string& fingerprint) const {
    if (!replacing_.force) table.check_same_spectrum(name, fingerprint);
    table.check_unit(unit_name(millimolar_), replacing_.force ? name : "");
  }

  /// Takes in what other runs have saved meanwhile. The folder must be locked.
  void reload() {
    ResultsTable saved(table_path());
    for (const std::string& name : unsaved_) {
      const ResultsTable::Spectrum& ours = table_.spectra().at(name);
      check_fits(saved, name, ours.fingerprint);
      saved.set(name, unit_name(millimolar_), ours);
      saved.remove_other_names(name, written_);
    }
    table_ = std::move(saved);
  }

  void save() {
    if (!unsaved_.empty()) table_.write();
    unsaved_.clear();
  }

  std::filesystem::path table_path() const { return folder_ / "results.csv"; }

  std::filesystem::path folder_;
  bool millimolar_;
  Replacing replacing_;
  tools::ResultPaths paths_;
  ResultsTable table_;
  std::vector<std::string> unsaved_, failed_;  ///< Names of spectra.
  std::set<std::string> written_;
};

}  // namespace mcdrop::mrs::tool
