#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/io/csv.hpp"
#include "mcdrop/io/file.hpp"
#include "mcdrop/io/hash.hpp"
#include "mcdrop/mrs/signal/fid.hpp"
#include "mrs/quantify/result_rows.hpp"

namespace mcdrop::mrs::tool {

/// Tells apart two spectra that have the same name. The letter keeps a spreadsheet from reading it as a number.
inline std::string fingerprint(const Signal& samples) {
  return 's' + digest({reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(Complex)});
}

/// Makes runs that write to one folder at the same time take turns.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_with_errno(folder, "open");
    flock(descriptor_, LOCK_EX);  // Some network file systems have no locks, and a single run needs none.
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_;
};

/// A row of results.csv, read by the names of its columns.
struct ResultRow {
  std::vector<std::string> fields;

  static const std::vector<std::string>& columns() {
    static const std::vector<std::string> names = CsvReader(results_heading).next()->fields;
    return names;
  }

  const std::string& operator[](std::string_view column) const {
    return fields.at(std::ranges::find(columns(), column) - columns().begin());
  }

  /// A name without the apostrophe that keeps a spreadsheet from taking it for a formula.
  std::string name(std::string_view column) const {
    const std::string& field = (*this)[column];
    return field.starts_with('\'') && field.find_first_of("'=+-@\t\r", 1) == 1 ? field.substr(1) : field;
  }
};

/// The content of results.csv: the rows of each spectrum, in the order of their names.
class ResultsTable {
 public:
  struct Spectrum {
    std::string rows, fingerprint;
  };

  /// The table at `path`, or an empty one. A file that is laid out otherwise is refused, so that it is never replaced.
  explicit ResultsTable(std::filesystem::path path) : path_(std::move(path)) {
    if (!exists(path_)) return;
    const std::string content = read_file(path_);
    try {
      load(CsvReader(content));
    } catch (const FileError& error) {
      refuse(error.what());
    }
  }

  const std::map<std::string, Spectrum>& spectra() const { return spectra_; }

  /// Throws if rows of another spectrum go by this name.
  void check_same_spectrum(const std::string& name, const std::string& fingerprint) const {
    const auto found = spectra_.find(name);
    if (found == spectra_.end() || found->second.fingerprint == fingerprint) return;
    fail<FileError>(path_.string(), ": it has the results of another spectrum named ", name,
                    "; choose another --out, rename the input, or add --force");
  }

  /// Throws if any spectrum but the one to be `replaced` has another unit.
  void check_unit(const std::string& unit, const std::string& replaced) const {
    if (unit == unit_) return;
    for (const auto& [name, spectrum] : spectra_) {
      if (name != replaced) refuse(text("it has ", name, " in ", unit_, ", and one table cannot mix that with ", unit));
    }
  }

  void set(const std::string& name, const std::string& unit, Spectrum spectrum) {
    names_[spectrum.fingerprint].insert(name);
    spectra_[name] = std::move(spectrum);
    unit_ = unit;
  }

  /// A name takes as many folders as tell it from its namesakes in one run, so another run may have given this spectrum
  /// a shorter or a longer one. Removes the rows of those, unless they are `current`.
  void remove_other_names(const std::string& name, const std::set<std::string>& current) {
    const std::string fingerprint = spectra_.at(name).fingerprint;
    for (const std::string& other : names_[fingerprint]) {
      const auto found = spectra_.find(other);
      if (found == spectra_.end() || found->second.fingerprint != fingerprint || current.contains(other)) continue;
      if (name.ends_with('_' + other) || other.ends_with('_' + name)) spectra_.erase(found);
    }
  }

  void write() const {
    std::string content = text(results_heading, '\n');
    for (const auto& [name, spectrum] : spectra_) content += spectrum.rows;
    write_file(path_, content);
  }

 private:
  /// The table of an earlier release lacks the last columns, which are added empty.
  void load(CsvReader reader) {
    const auto heading = reader.next();
    if (!heading) return;
    const std::vector<std::string>& columns = ResultRow::columns();
    const std::size_t width = heading->fields.size();
    if (std::ranges::count(heading->fields, "spectrum") == 0 ||
        std::ranges::mismatch(heading->fields, columns).in1 != heading->fields.end()) {
      fail<FileError>("its columns are not those that this program writes");
    }
    while (auto line = reader.next()) {
      if (line->fields.size() != width) fail<FileError>("a row has ", line->fields.size(), " fields, not ", width);
      const ResultRow row{std::move(line->fields)};
      if (!spectra_.empty() && row["unit"] != unit_) fail<FileError>("it mixes ", unit_, " with ", row["unit"]);
      unit_ = row["unit"];
      Spectrum& spectrum = spectra_[row.name("file")];
      spectrum.rows.append(line->text).append(columns.size() - width, ',') += '\n';
      spectrum.fingerprint = row["spectrum"];
      names_[spectrum.fingerprint].insert(row.name("file"));
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail<FileError>(path_.string(), ": cannot be added to: ", cause, "; move it or choose another --out");
  }

  std::filesystem::path path_;
  std::map<std::string, Spectrum> spectra_;
  std::map<std::string, std::set<std::string>> names_;  ///< By fingerprint.
  std::string unit_;
};

}  // namespace mcdrop::mrs::tool
