#pragma once

// Results folders of mcdrop 0.2.0, which have no records.

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "mri/map/index.hpp"

namespace mcdrop::mri::tool {

/// The records and the index of such a folder. That release kept DIR/.mcdrop/NAME.json for each scan, and in
/// DIR/.mcdrop/index the settings of the index, followed by their description. Its settings began with its version.
inline tools::Inheritance inherit_results(const std::filesystem::path& folder) {
  const std::filesystem::path hidden = folder / ".mcdrop";
  const std::string about = exists(hidden / "index") ? read_file(hidden / "index") : "";
  std::multimap<std::filesystem::file_time_type, std::filesystem::path, std::greater<>> latest_first;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(hidden, none)) {
    if (entry.path().extension() == ".json") latest_first.emplace(entry.last_write_time(), entry);
  }

  tools::Inheritance found;
  std::set<std::string> seen;
  for (const auto& [time, file] : latest_first) try {
      const auto stored = nlohmann::json::parse(read_file(file));
      const std::string settings = stored.at("settings"), content = stored.at("content"), input = stored.at("input");
      const auto words = split(settings, ' '), sums = split(content, ' ');
      IndexEntry entry = decode_entry(stored.dump());
      entry.settings = settings.substr(words.at(0).size() + 1);
      if (about.starts_with(settings + '\n')) entry.description = about.substr(settings.size() + 1);
      const std::string_view slices = words.at(std::ranges::find(words, "slices") - words.begin() + 1);
      tools::Record record{.name = file.stem(),
                           .content = text(sums.at(0), ' ', sums.at(1), slices),
                           .payload = encode(entry),
                           .state = seen.insert(input + settings).second ? tools::Record::done : tools::Record::renamed,
                           .input = slices.empty() ? input : ""};
      for (const std::string& result : result_files(record.name))
        record.files.emplace(result, stored.at("sizes").at(record.files.size()).get<std::uintmax_t>());
      found.records.push_back(std::move(record));
    } catch (const nlohmann::json::exception&) {
      continue;  // That release also took a scan with a damaged record for one that is not done.
    }
  for (int n = 1;
       !about.empty() && (exists(folder / (index_name(n) + ".csv")) || exists(folder / (index_name(n) + ".html")));
       ++n) {
    for (const auto& [ending, mark] : {std::pair{".csv", index_columns}, {".html", index_title}}) {
      const std::string name = index_name(n) + ending;
      if (exists(folder / name) && read_part(folder / name, 0, 1000).find(mark) != std::string::npos)
        found.summaries.push_back(name);
    }
  }
  return found;
}

}  // namespace mcdrop::mri::tool
