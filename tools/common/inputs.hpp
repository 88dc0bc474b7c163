#pragma once

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/console.hpp"
#include "mcdrop/io/inventory.hpp"
#include "mcdrop/io/private_name.hpp"

namespace mcdrop::tools {

/// A file to work on, and the name that its results take.
struct Input {
  std::filesystem::path path;
  std::string name;
};

/// The file's name without the one of `extensions` that it ends with, if there is one.
inline std::optional<std::string> without_extension(const std::filesystem::path& file,
                                                    const std::vector<std::string>& extensions) {
  const std::string name = file.filename().string(), lower = lower_case(name);
  for (const std::string& extension : extensions) {
    if (lower.ends_with(extension)) return name.substr(0, name.size() - extension.size());
  }
  return std::nullopt;
}

namespace detail {

inline std::filesystem::path folder_of(const Input& input) {
  return std::filesystem::absolute(input.path).lexically_normal().parent_path();
}

/// Puts before each name the folders that lead to its file from the folder that all of them share.
inline void tell_apart(const std::vector<Input*>& namesakes) {
  const std::filesystem::path first = folder_of(*namesakes.front());
  auto shared = std::ranges::distance(first);
  for (const Input* input : namesakes) {
    shared = std::min(shared, std::distance(first.begin(), std::ranges::mismatch(first, folder_of(*input)).in1));
  }
  for (Input* input : namesakes) {
    const std::filesystem::path folder = folder_of(*input);
    std::string prefix;
    for (auto part = std::next(folder.begin(), shared); part != folder.end(); ++part)
      prefix += without_patient(part->string()) + "_";
    input->name.insert(0, prefix);
  }
}

}  // namespace detail

/// Names a/x.nii and b/x.nii a_x and b_x. Names hold no more of a path than that, since folders are often named after
/// patients. Inputs in one folder keep their common name, for the caller to tell apart.
template <std::derived_from<Input> Named>
void tell_namesakes_apart(std::vector<Named>& inputs) {
  std::map<std::string, std::vector<Input*>> by_name;
  for (Input& input : inputs) by_name[input.name].push_back(&input);
  for (const auto& [name, namesakes] : by_name) detail::tell_apart(namesakes);
}

/// Tells the user of every file that is not used. Those that were to be expected are left out when quiet.
inline void report(const Inventory& inventory, Console& console) {
  for (const std::string& note : inventory.notes(Verdict::routine)) {
    if (!console.quiet) console.warn(note);
  }
  for (const std::string& note : inventory.notes(Verdict::notable)) console.warn(note);
  for (const std::string& error : inventory.errors) console.report(error);
}

}  // namespace mcdrop::tools
