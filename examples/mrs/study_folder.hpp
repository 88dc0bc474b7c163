#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mrs/replacing.hpp"
#include "mrs/results_table.hpp"
#include "mrs/spectrum_inputs.hpp"
#include "mrs/study_page.hpp"
#include "report/results.hpp"

namespace mcdrop::mrs::tool {

/// What came of one input, before anything is written.
struct Outcome {
  std::string page{}, rows{}, fingerprint{};
  std::string summary{};    ///< For the line that names its page.
  std::string estimates{};  ///< A table for the terminal.
  std::string messages{};   ///< Its warnings and its error.

  bool failed() const { return page.empty(); }
};

/// What `quantify` writes: a page for each spectrum, results.csv and index.html.
class StudyFolder {
 public:
  /// Fails now, and not after the work, if the table cannot take the results. It creates nothing.
  StudyFolder(std::filesystem::path folder, bool millimolar, Replacing replacing, report::ResultPaths paths,
              const std::string& first_name)
      : folder_(std::move(folder)), millimolar_(millimolar), replacing_(replacing), paths_(std::move(paths)) {
    const ResultsTable table(paths_.claim(table_path()));
    table.check_unit(unit_name(millimolar_), replacing_.force ? first_name : "");
    size_ = std::ssize(table.spectra());
  }

  /// The spectra in the table, those of earlier runs included.
  Index size() const { return size_; }

  /// Writes the pages and the table, and passes on the messages in the order of the inputs.
  void record(std::span<const SpectrumInput> inputs, const std::vector<Outcome>& outcomes, report::Console& console) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      *console.errors << outcomes[i].messages;
      if (outcomes[i].failed()) failed_.push_back(inputs[i].name);
    }
    console.failed |= !failed_.empty();
    if (std::ranges::all_of(outcomes, &Outcome::failed)) return;

    report::make_folder_for(table_path());
    const FolderLock lock(folder_);
    ResultsTable table(table_path());
    bool changed = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (outcomes[i].failed()) continue;
      failed_.push_back(inputs[i].name);
      console.attempt([&] {
        add(table, inputs[i].name, outcomes[i], console);
        failed_.pop_back();
        changed = true;
      });
    }
    if (changed) table.write();
    changed_ |= changed;
    size_ = std::ssize(table.spectra());
  }

  /// Writes the index, under another name if a spectrum's page or a file of the user's has its own.
  void finish(const report::Console& console) {
    if (!changed_) return;
    const FolderLock lock(folder_);
    const ResultsTable table(table_path());
    std::filesystem::path index = folder_ / "index.html";
    if (exists(index) && read_file(index).find(study_page_mark) == std::string::npos)
      index = folder_ / "study-index.html";
    replacing_.check(paths_.claim(index), study_page_mark);
    write_file(index, study_page(table, millimolar_, failed_));
    console.say("Wrote ", table_path().string(), " and ", index.string());
  }

 private:
  void add(ResultsTable& table, const std::string& name, const Outcome& outcome, const report::Console& console) {
    const auto page = paths_.claim(folder_ / (name + ".html"));
    const bool over_the_index =
        name == "index" && exists(page) && read_file(page).find(study_page_mark) != std::string::npos;
    if (!over_the_index) replacing_.check(page, "Lee and Kim's figure");
    if (!replacing_.force) table.check_same_spectrum(name, outcome.fingerprint);
    table.check_unit(unit_name(millimolar_), replacing_.force ? name : "");
    write_file(page, outcome.page);
    table.set(name, unit_name(millimolar_), {outcome.rows, outcome.fingerprint});
    console.say("Wrote ", page.string(), ": ", outcome.summary);
  }

  std::filesystem::path table_path() const { return folder_ / "results.csv"; }

  std::filesystem::path folder_;
  bool millimolar_;
  Replacing replacing_;
  report::ResultPaths paths_;
  std::vector<std::string> failed_;
  Index size_ = 0;
  bool changed_ = false;
};

}  // namespace mcdrop::mrs::tool
