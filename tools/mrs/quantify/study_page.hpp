#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/html.hpp"
#include "embedded/mrs/page.css.hpp"
#include "embedded/mrs/quantify/study.html.hpp"
#include "mcdrop/io/text.hpp"
#include "mrs/quantify/results_table.hpp"

namespace mcdrop::mrs::tool {

inline constexpr std::string_view study_page_mark = "Each name leads to its spectrum's page.";

namespace detail {

inline constexpr std::array study_columns{"tNAA", "tCr", "tCho", "mI", "Glx"};

inline std::string number_cell(const std::string& field, int digits) {
  const auto value = parse_number(field);
  return value ? tools::decimals(*value, digits) : "";
}

inline std::vector<std::string> study_line(const std::string& name, std::string_view rows, bool millimolar) {
  std::map<std::string, ResultRow> by_metabolite;
  bool misfit = false;
  for (CsvReader reader(rows); const auto line = reader.next();) {
    const ResultRow row{line->fields};
    misfit |= row["flag"].find("misfit") != std::string::npos;
    by_metabolite[row["metabolite"]] = row;
  }
  const ResultRow& any = by_metabolite.begin()->second;
  std::vector<std::string> cells{name, number_cell(any["snr"], 0), number_cell(any["linewidth_hz"], 1),
                                 number_cell(any["residual"], 2)};
  if (millimolar) cells.insert(cells.begin() + 1, {any.name("water"), any["correction"]});
  for (const char* metabolite : study_columns) {
    const auto found = by_metabolite.find(metabolite);
    cells.push_back(number_cell(misfit || found == by_metabolite.end() ? "" : found->second["concentration"], 2));
  }
  cells.emplace_back(misfit ? "misfit" : "");
  return cells;
}

}  // namespace detail

/// A line for each spectrum in the table. `failed` names those of this run that gave no result.
inline std::string study_page(const ResultsTable& table, bool millimolar, const std::vector<std::string>& failed) {
  tools::TextTable lines{{{"Spectrum", "SNR", "Linewidth, Hz", "Residual / noise", "Flag"}}, true};
  lines.rows[0].insert(lines.rows[0].end() - 1, detail::study_columns.begin(), detail::study_columns.end());
  if (millimolar) lines.rows[0].insert(lines.rows[0].begin() + 1, {"Water scan", "Correction"});
  for (const auto& [name, spectrum] : table.spectra())
    lines.rows.push_back(detail::study_line(name, spectrum.rows, millimolar));
  std::sort(lines.rows.begin() + 1, lines.rows.end(),  // scan2 comes before scan10.
            [](const auto& a, const auto& b) { return strverscmp(a[0].c_str(), b[0].c_str()) < 0; });
  std::string names;
  for (const std::string& name : failed) names += (names.empty() ? "" : ", ") + tools::escape(name);
  const std::size_t count = table.spectra().size();
  return tools::render(
      {"Study",
       tools::fill(embedded::mrs_quantify_study_html, {{"count", text(count, count == 1 ? " spectrum" : " spectra")},
                                                       {"unit", millimolar ? "mM" : "ratios to total creatine"},
                                                       {"failed", names},
                                                       {"table", lines.html()}}),
       embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
