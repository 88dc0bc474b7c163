#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/html.hpp"

namespace mcdrop::mrs::tool {

/// Cells of text for a page or a terminal. The first row holds the headings, and the first column the names.
struct Table {
  std::vector<std::vector<std::string>> rows;

  std::string html() const {
    std::string result = "<div class=\"scroll\"><table>\n<thead><tr>";
    for (const std::string& heading : rows.front()) result += text("<th>", tools::escape(heading), "</th>");
    result += "</tr></thead>\n<tbody>\n";
    for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
      result += text("<tr><th>", tools::escape(row->front()), "</th>");
      for (auto cell = row->begin() + 1; cell != row->end(); ++cell) {
        result += text("<td>", tools::escape(*cell), "</td>");
      }
      result += "</tr>\n";
    }
    return result + "</tbody>\n</table></div>\n";
  }

  std::string plain() const {
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string result;
    for (const auto& row : rows) {
      result += row[0] + std::string(widths[0] - row[0].size(), ' ');
      for (std::size_t i = 1; i < row.size(); ++i) result += std::string(2 + widths[i] - row[i].size(), ' ') + row[i];
      result += '\n';
    }
    return result;
  }
};

}  // namespace mcdrop::mrs::tool
