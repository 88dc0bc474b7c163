#pragma once

// What `map` remembers of each scan, in DIR/.mcdrop/NAME.json: enough to skip it next time, and to list it in the
// index.

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "mcdrop/io/file.hpp"
#include "mcdrop/mri/map/summary.hpp"

namespace mcdrop::mri {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, entropy_image, entropy_sd, mutual_information, tissue_mutual_information,
                                   tissue_mean_sd_z, tissue_voxels)

namespace tool {

struct Record {
  std::string settings;  ///< The model and the options: scans can be compared if these are the same.
  std::string input;     ///< Tells a changed scan from another of its name.
  std::string content;   ///< The scan and its mask.
  Extents extents{};
  Summary summary{};
  std::string thumbnail{};              ///< A PNG file as an address.
  std::string fit{};                    ///< Empty without --check-fit.
  std::vector<std::uintmax_t> sizes{};  ///< Of the results.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, settings, input, content, extents, summary, thumbnail, fit, sizes)

/// The files that a scan of this name gets.
struct Results {
  std::filesystem::path mean, sd, table, page, record;

  Results(const std::filesystem::path& folder, const std::string& name)
      : mean(folder / (name + "_mean.nii.gz")),
        sd(folder / (name + "_sd.nii.gz")),
        table(folder / (name + ".csv")),
        page(folder / (name + ".html")),
        record(folder / ".mcdrop" / (name + ".json")) {}

  std::array<std::filesystem::path, 4> files() const { return {mean, sd, table, page}; }

  std::vector<std::uintmax_t> sizes() const {
    std::vector<std::uintmax_t> bytes;
    std::error_code missing;
    for (const std::filesystem::path& file : files()) bytes.push_back(file_size(file, missing));
    return bytes;
  }

  /// None unless the record can be read and the results are still as it says: the scan is then mapped again.
  std::optional<Record> read_record() const try {
    if (!exists(record)) return std::nullopt;
    Record stored = nlohmann::json::parse(read_file(record)).get<Record>();
    return stored.sizes == sizes() ? std::optional(std::move(stored)) : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }

  void write_record(Record finished) const {
    finished.sizes = sizes();
    create_directories(record.parent_path());
    write_file(record, nlohmann::json(finished).dump());
  }
};

/// By name, the scans in `folder` that were mapped with these settings, in any run. Of a scan whose name has changed
/// because a namesake came or went, the latest.
inline std::map<std::string, Record> records_in(const std::filesystem::path& folder, const std::string& settings) {
  std::multimap<std::filesystem::file_time_type, std::string, std::greater<>> latest_first;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(Results(folder, "").record.parent_path(), none)) {
    latest_first.emplace(entry.last_write_time(none), entry.path().stem());
  }
  std::map<std::string, Record> records;
  std::set<std::string> inputs;
  for (const auto& [time, name] : latest_first) {
    std::optional<Record> record = Results(folder, name).read_record();
    if (record && record->settings == settings && inputs.insert(record->input).second)
      records.emplace(name, std::move(*record));
  }
  return records;
}

}  // namespace tool
}  // namespace mcdrop::mri
