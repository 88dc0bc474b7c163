#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

struct CsvRow {
  std::vector<std::string> fields;  ///< Without their quotes.
  std::string_view text;            ///< The row as it is written, without its line ending.
  Index line = 0;
};

/// Reads a table as RFC 4180 lays it out, with any line ending. Rows with nothing in them are passed over.
class CsvReader {
 public:
  explicit CsvReader(std::string_view content, char separator = ',') : rest_(content), ends_{separator, '\r', '\n'} {
    accept("\xEF\xBB\xBF");
  }

  std::optional<CsvRow> next() {
    while (!rest_.empty()) {
      CsvRow row{{}, rest_, ++line_};
      do {
        row.fields.push_back(take_field());
      } while (accept(ends_.substr(0, 1)));
      row.text.remove_suffix(rest_.size());
      accept("\r");
      accept("\n");
      if (row.text.find_first_not_of(ends_ + " \t\"") != std::string_view::npos) return row;
    }
    return std::nullopt;
  }

 private:
  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view take_up_to(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string take_field() {
    std::string field;
    if (accept("\"") || accept(" \"")) {
      for (field = take_up_to("\""); accept("\"\""); field += take_up_to("\"")) field += '"';
      if (!accept("\"")) fail<FileError>("line ", line_, ": a quote is not closed");
      line_ += std::ranges::count(field, '\n');
    }
    return field += take_up_to(ends_);
  }

  std::string_view rest_;
  std::string ends_;  ///< What ends a field: the separator, then the two characters that end a line.
  Index line_ = 0;
};

}  // namespace mcdrop
