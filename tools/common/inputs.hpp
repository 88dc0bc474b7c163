#pragma once

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "common/console.hpp"
#include "mcdrop/io/errors.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::tools {

/// A file to work on, and the name that its results take.
struct Input {
  std::filesystem::path path;
  std::string name;
};

/// Which files in a folder are a tool's inputs.
struct InputRules {
  std::vector<std::string> extensions;  ///< In lower case, with the dot. They match in either case.
  std::function<bool(const std::filesystem::path&)> pass_over = [](const auto&) { return false; };
  /// For a format whose files may have any name: whether a file is of it, and the format in words.
  std::function<bool(const std::filesystem::path&)> also = [](const auto&) { return false; };
  std::string also_named{};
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

/// The inputs at any depth in a folder, sorted, without those that are hidden. A link is followed unless it leads back.
inline std::set<std::filesystem::path> inputs_in(const std::filesystem::path& folder, const InputRules& rules) {
  std::set<std::filesystem::path> files, entered;
  for (auto above = canonical(folder); entered.insert(above).second;) above = above.parent_path();
  constexpr auto links = std::filesystem::directory_options::follow_directory_symlink;
  for (std::filesystem::recursive_directory_iterator walk(folder, links), end; walk != end; ++walk) {
    const std::filesystem::path& path = walk->path();
    std::error_code broken;
    const bool is_folder = walk->is_directory(broken), hidden = path.filename().string().starts_with('.');
    if (hidden || !is_folder || !entered.insert(canonical(path)).second) walk.disable_recursion_pending();
    if (hidden || is_folder) continue;
    if ((without_extension(path, rules.extensions) || rules.also(path)) && !rules.pass_over(path)) files.insert(path);
  }
  if (files.empty()) {
    std::string wanted;
    for (const std::string& extension : rules.extensions) wanted += " *" + extension;
    fail_on(folder, "the folder holds no input; expected ", rules.also_named, rules.also_named.empty() ? "" : " or ",
            "files named", wanted);
  }
  return files;
}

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
    for (auto part = std::next(folder.begin(), shared); part != folder.end(); ++part) prefix += part->string() + "_";
    input->name.insert(0, prefix);
  }
}

}  // namespace detail

/// Names a/x.nii and b/x.nii a_x and b_x.
template <std::derived_from<Input> Named>
void tell_namesakes_apart(std::vector<Named>& inputs) {
  std::map<std::string, std::vector<Input*>> by_name;
  for (Input& input : inputs) by_name[input.name].push_back(&input);
  for (const auto& [name, namesakes] : by_name) detail::tell_apart(namesakes);
}

/// The files that a command's INPUT arguments stand for, each once, with namesakes told apart.
/// A folder without inputs is reported on the console; a missing file is left for its reader to report.
inline std::vector<Input> list_inputs(const std::vector<std::string>& arguments, const InputRules& rules,
                                      Console& console) {
  std::vector<Input> inputs;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path argument : arguments) {
    console.attempt([&] {
      for (const auto& file : is_directory(argument) ? detail::inputs_in(argument, rules) : std::set{argument}) {
        std::error_code broken;
        if (!seen.insert(weakly_canonical(absolute(file), broken)).second && !broken) continue;
        inputs.push_back({file, without_extension(file, rules.extensions).value_or(file.stem().string())});
      }
    });
  }
  tell_namesakes_apart(inputs);
  return inputs;
}

}  // namespace mcdrop::tools
