#include <algorithm>
#include <cmath>

#include "common/results/csv.hpp"
#include "mcdrop/io/csv.hpp"
#include "mrs/quantify/study_summary.hpp"

namespace mcdrop::mrs::tool {

/// Scripts may count on the places of the columns that 0.2.0 had, so all others come after these.
static constexpr std::string_view first_columns =
    "file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,linewidth_hz,model,"
    "flag,residual,spectrum,water,ratio_low95,ratio_high95,prior_free,crlb,prior_free_ratio_tcr,shrinkage,estimator";

/// A field without the apostrophe that keeps a spreadsheet from taking it for a formula.
static std::string unguarded(const std::string& field) {
  return field.starts_with('\'') && field.find_first_of("'=+-@\t\r", 1) == 1 ? field.substr(1) : field;
}

/// The table, then the name and the value of each fact, with null bytes between them.
std::string encode(const Kept& kept) {
  std::string payload = kept.table + '\0';
  for (const auto& [name, value] : kept.facts) payload.append(name).append(1, '\0').append(value).append(1, '\0');
  return payload;
}

Kept decode_kept(const std::string& payload) {
  const auto parts = split(payload, '\0');
  Kept kept{std::string(parts.at(0))};
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) kept.facts.emplace(parts[i], parts[i + 1]);
  return kept;
}

std::vector<Facts> Kept::rows() const {
  CsvReader reader(table);
  const std::vector<std::string> headings = reader.next().value().fields;
  std::vector<Facts> all;
  while (const auto line = reader.next()) {
    Facts& row = all.emplace_back();
    for (std::size_t i = 0; i < headings.size(); ++i) row[headings[i]] = unguarded(line->fields.at(i));
  }
  return all;
}

Facts Kept::all_facts() const {
  Facts all = facts;
  if (std::vector<Facts> own = rows(); !own.empty()) all.merge(own.front());
  return all;
}

std::string table_of(const std::vector<Columns>& rows) {
  std::string table;
  for (const auto& [name, cell] : rows.front()) table += tools::csv_field(name) + ',';
  for (const Columns& row : rows) {
    table.back() = '\n';
    for (const auto& [name, cell] : row) {
      if (const auto* word = std::get_if<std::string>(&cell)) {
        const bool is_negative_number = word->starts_with('-') && std::isfinite(parse_number(*word).value_or(NAN));
        table += is_negative_number ? *word : tools::csv_field(*word);
      } else if (!std::isnan(std::get<double>(cell))) {
        table += tools::csv_field(std::get<double>(cell));
      }
      table += ',';
    }
  }
  table.back() = '\n';
  return table;
}

std::string results_table(const std::vector<tools::Record>& records) {
  std::vector<std::string> columns = CsvReader(first_columns).next()->fields;
  const auto place_of = [&](const std::string& name) { return std::ranges::find(columns, name) - columns.begin(); };
  for (const tools::Record& record : records) {
    if (record.state != tools::Record::done) continue;
    for (const CsvRow headings = CsvReader(record.payload).next().value(); const std::string& name : headings.fields) {
      if (place_of(name) == std::ssize(columns)) columns.push_back(name);
    }
  }
  std::string table;
  const auto add = [&](const std::vector<std::string>& fields) {
    for (const std::string& field : fields) table += tools::csv_quoted(field) + ',';
    table.back() = '\n';
  };
  add(columns);
  for (const tools::Record& record : records) {
    if (record.state != tools::Record::done) continue;
    CsvReader reader(std::string_view(record.payload).substr(0, record.payload.find('\0')));
    const std::vector<std::string> headings = reader.next().value().fields;
    std::vector<Index> places(headings.size());
    std::ranges::transform(headings, places.begin(), place_of);
    for (std::vector<std::string> fields(columns.size()); auto line = reader.next(); add(fields)) {
      for (std::size_t i = 0; i < places.size(); ++i) fields[places[i]] = std::move(line->fields.at(i));
    }
  }
  return table;
}

tools::Inheritance inherit_results(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "results.csv";
  if (!is_regular_file(path)) return {};
  const std::string content = read_file(path);
  std::map<std::string, tools::Record> records;
  naming(path, [&] {
    CsvReader reader(content);
    const CsvRow headings = reader.next().value_or(CsvRow{});
    const std::vector<std::string> first = CsvReader(first_columns).next()->fields;
    constexpr Index file = 0, unit = 3, spectrum = 14;  // The first release had no columns after these.
    if (!content.empty() && std::ranges::mismatch(first, headings.fields).in1 - first.begin() <= spectrum) {
      fail<FileError>("its columns are not those that this program writes; move it or choose another --out");
    }
    while (const auto line = reader.next()) {
      if (line->fields.size() != headings.fields.size()) {
        fail<FileError>("line ", line->line, " has ", line->fields.size(), " fields, not ", headings.fields.size(),
                        "; mend it, move the file or choose another --out");
      }
      const std::string name = unguarded(line->fields[file]);
      if (name.empty() || name.find('/') != std::string::npos)
        fail<FileError>("line ", line->line, ": the file's name is not valid");
      const tools::Record fresh{.name = name,
                                .content = line->fields[spectrum],
                                .payload = text(headings.text, '\n'),
                                .kind = line->fields[unit] == "mM" ? "mM" : "ratios"};
      records.try_emplace(name, fresh).first->second.payload += text(line->text, '\n');
    }
  });
  tools::Inheritance found{.summaries = {"results.csv"}};
  for (auto& [name, record] : records) {
    if (is_regular_file(folder / (name + ".html"))) record.files[name + ".html"] = file_size(folder / (name + ".html"));
    found.records.push_back(std::move(record));
  }
  for (const char* index : {"index.html", "study-index.html"}) {  // An index is known by its link to the table.
    if (is_regular_file(folder / index) &&
        read_file(folder / index).find("<a href=\"results.csv\">results.csv</a> has") != std::string::npos) {
      found.summaries.emplace_back(index);
    }
  }
  return found;
}

}  // namespace mcdrop::mrs::tool
