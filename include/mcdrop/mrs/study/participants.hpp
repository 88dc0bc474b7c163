#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mcdrop/io/bids.hpp"
#include "mcdrop/io/csv.hpp"
#include "mcdrop/mrs/formats/checks.hpp"

namespace mcdrop::mrs::detail {

/// A table's fields by the names of their columns, which are in lower case.
using NamedFields = std::map<std::string, std::string>;

inline NamedFields named_fields(const std::vector<std::string>& headings, const std::vector<std::string>& fields) {
  NamedFields named;
  for (std::size_t i = 0; i < headings.size(); ++i)
    named[lower_case(trimmed(headings[i]))] = i < fields.size() ? trimmed(fields[i]) : "";
  return named;
}

/// The rows of BIDS's participants.tsv, which lies beside the subjects' folders. Each file is read once.
class Participants {
 public:
  /// The row of a scan's subject. It is empty if there is none.
  NamedFields row_of(const std::filesystem::path& scan) {
    const std::string subject = bids_entity(scan, "sub");
    std::filesystem::path root = absolute(scan).lexically_normal();
    if (subject.empty()) return {};
    while (bids_entity(root, "sub") == subject) root = root.parent_path();
    const auto [table, is_new] = tables_.try_emplace(root);
    if (is_new && exists(root / "participants.tsv"))
      table->second = formats::parse_file(root / "participants.tsv", parse);
    return table->second[subject];
  }

 private:
  using Table = std::map<std::string, NamedFields>;

  static Table parse(std::string_view content) {
    formats::check_not_utf16(content);
    CsvReader reader(content, '\t');
    const std::vector<std::string> headings = reader.next().value_or(CsvRow{}).fields;
    if (!named_fields(headings, {}).contains("participant_id")) {
      fail<FileError>("found no column participant_id; the first row should name the columns, with tabs between them");
    }
    Table table;
    while (const auto row = reader.next()) {
      const NamedFields fields = named_fields(headings, row->fields);
      const std::string& id = fields.at("participant_id");
      if (id.empty()) continue;
      if (!table.emplace(id.starts_with("sub-") ? id : "sub-" + id, fields).second)
        fail<FileError>("line ", row->line, ": ", id, " is listed twice");
    }
    return table;
  }

  std::map<std::filesystem::path, Table> tables_;
};

}  // namespace mcdrop::mrs::detail
