#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/io/file.hpp"
#include "mcdrop/mrs/digest.hpp"
#include "mcdrop/mrs/fid.hpp"
#include "mcdrop/mrs/result.hpp"
#include "report/csv.hpp"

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

/// The content of results.csv: the rows of each spectrum, in the order of their names.
class ResultsTable {
 public:
  /// The table at `path`, or an empty one. A file that is laid out otherwise is refused, so that it is never replaced.
  explicit ResultsTable(std::filesystem::path path) : path_(std::move(path)) {
    if (!exists(path_)) return;
    const std::string content = read_file(path_);
    std::string_view rest = content;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    if (!rest.empty() && join(take_row(rest)) != heading) refuse("its columns are not those that this program writes");
    while (!rest.empty()) {
      const std::vector<std::string> row = take_row(rest);
      if (row == std::vector<std::string>{""}) continue;
      if (row.size() != columns) refuse(text("a row has ", row.size(), " fields, not ", columns));
      Spectrum& spectrum = spectra_[row.front()];
      spectrum.rows += join(row);
      spectrum.unit = row[unit_column];
      spectrum.fingerprint = row.back();
    }
  }

  /// Throws if rows of another spectrum go by this name.
  void check_same_spectrum(const std::string& name, const std::string& fingerprint) const {
    const auto found = spectra_.find(report::csv_field(name));
    if (found == spectra_.end() || found->second.fingerprint == fingerprint) return;
    fail<FileError>(path_.string(), ": it has the results of another spectrum named ", name,
                    "; choose another --out, rename the input, or add --force");
  }

  /// Throws if any spectrum but the one to be `replaced` has the other unit.
  void check_unit(bool millimolar, const std::string& replaced) const {
    for (const auto& [name, spectrum] : spectra_) {
      if (spectrum.unit != unit(millimolar) && name != report::csv_field(replaced)) {
        refuse(text("it has ", name, " in ", spectrum.unit, ", and one table cannot mix that with ", unit(millimolar)));
      }
    }
  }

  /// The calibrated interval and the flag are left empty.
  void set(const std::string& name, const std::string& fingerprint, const Quantification& result,
           std::string_view correction) {
    std::string rows;
    for (const Estimate& estimate : result.estimates) {
      rows += report::csv_row(name, estimate.name, estimate.concentration, unit(result.millimolar), correction, "", "",
                              estimate.ratio_tcr, estimate.uncertainty_percent, result.quality.snr,
                              result.quality.linewidth_hz, result.model, "", result.quality.residual, fingerprint);
    }
    spectra_[report::csv_field(name)] = {rows, unit(result.millimolar), fingerprint};
  }

  void write() const {
    std::string content(heading);
    for (const auto& [name, spectrum] : spectra_) content += spectrum.rows;
    write_file(path_, content);
  }

 private:
  struct Spectrum {
    std::string rows, unit, fingerprint;
  };

  static constexpr std::string_view heading =
      "file,metabolite,concentration,unit,correction,low95,high95,ratio_tcr,uncertainty_percent,snr,linewidth_hz,model,"
      "flag,residual,spectrum\n";
  static constexpr std::size_t columns = 15, unit_column = 3;

  static std::string unit(bool millimolar) { return millimolar ? "mM" : "/tCr"; }

  /// The next row's fields as they are written, with their quotes.
  static std::vector<std::string> take_row(std::string_view& rest) {
    std::vector<std::string> fields(1);
    for (bool quoted = false; !rest.empty();) {
      const char next = rest.front();
      rest.remove_prefix(1);
      quoted = quoted != (next == '"');
      if (quoted || (next != ',' && next != '\r' && next != '\n')) fields.back() += next;
      if (!quoted && next == ',') fields.emplace_back();
      if (!quoted && next == '\n') break;
    }
    return fields;
  }

  static std::string join(const std::vector<std::string>& fields) {
    std::string line;
    for (const std::string& field : fields) line += field + ',';
    line.back() = '\n';
    return line;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail<FileError>(path_.string(), ": cannot be added to: ", cause, "; move it or choose another --out");
  }

  std::filesystem::path path_;
  std::map<std::string, Spectrum> spectra_;  ///< By their `file` field.
};

}  // namespace mcdrop::mrs::tool
