#pragma once

// results.csv and index.html, which are rebuilt from what each spectrum's record holds.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/results/folder.hpp"
#include "mcdrop/mrs/quantify/columns.hpp"

namespace mcdrop::mrs::tool {

/// Words and numbers by name. They say how a spectrum was measured and analysed.
using Facts = std::map<std::string, std::string>;

/// What a spectrum's record keeps. One from an earlier release has only its rows, and that of a grid only its facts.
struct Kept {
  std::string table;  ///< Its rows of results.csv, under their headings.
  Facts facts{};      ///< What the study's page shows beyond those rows.

  /// Each row by the names of its columns.
  std::vector<Facts> rows() const;
  /// The facts, and the fields of the first row.
  Facts all_facts() const;
};

std::string encode(const Kept& kept);
Kept decode_kept(const std::string& payload);

/// A spectrum's rows as `Kept::table` holds them.
std::string table_of(const std::vector<Columns>& rows);

/// The rows of all finished spectra, under every column that any of them has.
std::string results_table(const std::vector<tools::Record>& records);

/// The records for a folder that has a results.csv and none of its own.
tools::Inheritance inherit_results(const std::filesystem::path& folder);

/// `failed` names the spectra of this run that gave no result.
std::string study_page(const std::vector<tools::Record>& records, std::vector<std::string> failed);

}  // namespace mcdrop::mrs::tool
