#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/html.hpp"
#include "common/link.hpp"
#include "mcdrop/mrs/formats/header.hpp"
#include "mrs/results_table.hpp"

namespace mcdrop::mrs::tool {

inline constexpr std::string_view study_page_mark = "Each name leads to its spectrum's page.";

namespace detail {

inline constexpr std::array study_columns{"tNAA", "tCr", "tCho", "mI", "Glx"};

inline std::string number_cell(const std::string& field, int digits) {
  const auto value = formats::parse_number(field);
  return text("<td>", value ? tools::decimals(*value, digits) : "", "</td>");
}

inline std::string study_line(const std::string& name, std::string_view rows, bool millimolar) {
  std::map<std::string, ResultRow> by_metabolite;
  bool misfit = false;
  for (CsvReader reader(rows); const auto line = reader.next();) {
    const ResultRow row{line->fields};
    misfit |= row["flag"].find("misfit") != std::string::npos;
    by_metabolite[row["metabolite"]] = row;
  }
  const ResultRow& any = by_metabolite.begin()->second;
  std::string cells = text("<tr><th><a href=\"", tools::address(name), ".html\">", tools::escape(name), "</a></th>");
  if (millimolar) {
    cells += text("<td class=\"words\">", tools::escape(any.name("water")), "</td><td class=\"words\">",
                  tools::escape(any["correction"]), "</td>");
  }
  cells += number_cell(any["snr"], 0) + number_cell(any["linewidth_hz"], 1) + number_cell(any["residual"], 2);
  for (const char* metabolite : study_columns) {
    const auto found = by_metabolite.find(metabolite);
    cells += number_cell(misfit || found == by_metabolite.end() ? "" : found->second["concentration"], 2);
  }
  return text(cells, "<td class=\"words flag\">", misfit ? "misfit" : "", "</td></tr>\n");
}

}  // namespace detail

/// A line for each spectrum in the table. `failed` names those of this run that gave no result.
inline std::string study_page(const ResultsTable& table, bool millimolar, const std::vector<std::string>& failed) {
  const std::size_t count = table.spectra().size();
  std::string body = text("<p class=\"muted\">", count, count == 1 ? " spectrum" : " spectra", ", in ",
                          millimolar ? "mM" : "ratios to total creatine", ". ", study_page_mark,
                          " <a href=\"results.csv\">results.csv</a> has every metabolite.</p>\n");
  if (!failed.empty()) {
    std::string names;
    for (const std::string& name : failed) names += (names.empty() ? "" : ", ") + tools::escape(name);
    body += text("<p class=\"warning\">The last run could not quantify ", names, ". Its messages say why.</p>\n");
  }
  body += text("<div class=\"scroll\"><table>\n<thead><tr><th>Spectrum</th>",
               millimolar ? R"(<th class="words">Water scan</th><th class="words">Correction</th>)" : "",
               "<th>SNR</th><th>Linewidth, Hz</th><th>Residual / noise</th>");
  for (const char* metabolite : detail::study_columns) body += text("<th>", metabolite, "</th>");
  body += "<th class=\"words\">Flag</th></tr></thead>\n<tbody>\n";
  std::vector<std::string> names;  // With scan2 before scan10.
  names.reserve(count);
  for (const auto& [name, spectrum] : table.spectra()) names.push_back(name);
  std::ranges::sort(names, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  for (const std::string& name : names) body += detail::study_line(name, table.spectra().at(name).rows, millimolar);
  body += "</tbody>\n</table></div>\n";
  return tools::render({.title = "Study",
                        .body = body,
                        .style = ".words { text-align: left; }\ntd.flag { color: var(--warning); font-weight: bold; }\n"
                                 "tbody { white-space: nowrap; }\n"});
}

}  // namespace mcdrop::mrs::tool
