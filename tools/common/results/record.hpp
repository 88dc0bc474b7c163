#pragma once

// What a results folder remembers of one input. It holds no path in the clear, since folders are often named after
// patients.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mcdrop/io/hash.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::tools {

struct Record {
  /// In every state the record owns its files. Only one that is `done` belongs in a table.
  enum State : char { claimed = 'c', done = 'd', failed = 'f', renamed = 'r' };

  std::string name;
  std::string content{};                          ///< A hash of what the input held.
  std::string payload{};                          ///< Any bytes, from which the tool makes its tables and indexes.
  std::map<std::string, std::uintmax_t> files{};  ///< The names of the results, and their sizes.
  std::string kind{};                             ///< See `FolderRules::kind`.
  State state = done;
  std::string input{};  ///< A hash of where the input lay, and of which part of that it was.
  std::string trail{};  ///< See `trail_of`.

  bool operator==(const Record&) const = default;

  /// Whether its results are all there, at the sizes at which they were written.
  bool is_intact(const std::filesystem::path& folder) const {
    std::error_code missing;
    return std::ranges::all_of(
        files, [&](const auto& file) { return file_size(folder / file.first, missing) == file.second; });
  }
};

/// The fields, each ended by a null byte, and then the payload. The files are one field, of sizes and names between
/// slashes. Version 2 has results in subfolders, whose own slashes are doubled, and is written only for those.
inline std::string encode(const Record& record) {
  std::string files;
  for (const auto& [name, size] : record.files) {
    files += text(size);
    for (const std::string_view part : split(name, '/')) files += text('/', part, '/');
  }
  return text("mcdrop record ", files.find("//") == std::string::npos ? 1 : 2, '\0', static_cast<char>(record.state),
              '\0', record.content, '\0', record.kind, '\0', record.input, '\0', record.trail, '\0', files, '\0',
              record.payload);
}

inline Record decode_record(const std::string& name, std::string_view bytes) {
  const auto fields = split(bytes, '\0');
  if (fields.size() < 7 || (fields[0] != "mcdrop record 1" && fields[0] != "mcdrop record 2") ||
      fields[1].size() != 1) {
    fail<FileError>("the record is damaged, or needs a newer mcdrop; remove it, and run its input again with --force");
  }
  Record record{name,
                std::string(fields[2]),
                fields.size() > 7 ? std::string(fields[7].begin(), bytes.end()) : "",
                {},
                std::string(fields[3]),
                static_cast<Record::State>(fields[1][0]),
                std::string(fields[4]),
                std::string(fields[5])};
  const auto files = split(fields[6], '/');
  for (std::size_t i = 0; i + 1 < files.size(); i += 2) {
    const std::uintmax_t size = parse_number<std::uintmax_t>(files[i]).value_or(0);
    std::string file(files[i + 1]);
    for (; i + 3 < files.size() && files[i + 2].empty(); i += 2) file += text('/', files[i + 3]);
    record.files.emplace(file, size);
  }
  return record;
}

/// A hash of each folder on the way to a file, and of the file. It does not spell the path, but leads back to it.
inline std::string trail_of(const std::filesystem::path& file) {
  std::string trail;
  std::filesystem::path so_far = "/";
  for (const auto& part : file.relative_path()) trail += digest((so_far /= part).native()) + ' ';
  return trail;
}

/// Whether the file of a trail is known to be there no longer.
inline bool is_gone(std::string_view trail) {
  std::filesystem::path so_far = "/";
  for (const std::string_view step : split(trail, ' ')) {
    std::error_code error;
    std::filesystem::directory_iterator entry(so_far, error), end;
    while (entry != end && digest(entry->path().native()) != step) entry.increment(error);
    if (entry == end) return !error;
    so_far = entry->path();
  }
  return false;
}

}  // namespace mcdrop::tools
