#pragma once

// The one walk over a user's files and folders. It accounts for every file: used, passed over for a reason, or an
// error.

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/io/file.hpp"

namespace mcdrop {

/// What a reader makes of a file that was found in a folder.
struct Verdict {
  enum Kind {
    use,
    unknown,  ///< Neither its name nor its content is of a known format. The walk looks for damage, and gives a reason.
    routine,  ///< Skipped, as the user will expect: a program's own result, say.
    notable,  ///< Skipped, though the user may have meant it as an input.
  };

  Kind kind;
  std::string reason{};  ///< Why it is passed over, without its path. Files with the same reason share one message.

  auto operator<=>(const Verdict&) const = default;
};

/// Decides what to do with a file. If it throws, the file becomes one of the inventory's errors.
using FileJudge = std::function<Verdict(const std::filesystem::path&)>;

struct Inventory {
  /// Each file once, in the order of the arguments, and sorted within a folder.
  std::vector<std::filesystem::path> files;
  std::map<Verdict, std::vector<std::filesystem::path>> passed_over;
  std::vector<std::string> errors;  ///< Each names its file or folder.

  /// A line for each reason of this kind, which names the first few files.
  std::vector<std::string> notes(Verdict::Kind kind) const {
    const std::size_t most = kind == Verdict::notable ? 10 : 1;
    std::vector<std::string> lines;
    for (const auto& [verdict, paths] : passed_over) {
      if (verdict.kind != kind) continue;
      std::string& line = lines.emplace_back(paths[0].string());
      for (std::size_t i = 1; i < std::min(paths.size(), most); ++i) line += ", " + paths[i].string();
      line += text(paths.size() > most ? text(" and ", paths.size() - most, " more") : "",
                   ": passed over: ", verdict.reason);
    }
    return lines;
  }
};

namespace detail {

class FolderWalk {
  using Path = std::filesystem::path;

 public:
  FolderWalk(const std::vector<Path>& arguments, const FileJudge& judge, std::string_view wanted) : judge_(judge) {
    for (const Path& argument : arguments) named_.insert(identity(argument));
    for (const Path& argument : arguments) {
      attempt(argument, [&] {
        std::error_code missing;
        if (!is_directory(argument, missing)) return use(argument);
        bool any = false;
        for (const Path& file : files_under(argument)) attempt(file, [&] { any |= consider(file); });
        if (!any) fail("the folder holds no input; expected ", wanted);
      });
    }
  }

  Inventory inventory;

 private:
  static Path identity(const Path& path) {
    std::error_code broken;
    const Path real = canonical(path, broken);
    return broken ? absolute(path).lexically_normal() : real;
  }

  void attempt(const Path& path, const auto& work) {
    try {
      naming(path, work);
    } catch (const std::filesystem::filesystem_error& error) {
      inventory.errors.push_back(text(path.string(), ": cannot read: ", error.code().message()));
    } catch (const Error& error) {
      inventory.errors.emplace_back(error.what());
    }
  }

  void pass_over(const Path& path, const Verdict& verdict) { inventory.passed_over[verdict].push_back(path); }

  /// Linked folders come after the real ones, so that a file which both lead to goes by its real path.
  std::set<Path> files_under(const Path& top) {
    std::set<Path> files, entered;
    for (Path above = canonical(top); above.has_relative_path();) entered.insert(above = above.parent_path());
    for (std::deque<Path> folders{top}; !folders.empty();) {
      const Path folder = std::move(folders.front());
      folders.pop_front();
      attempt(folder, [&] {
        if (!entered.insert(canonical(folder)).second) {
          return pass_over(folder, {Verdict::routine, "a link to a folder that is searched already, or lies above"});
        }
        for (const auto& entry :
             std::set<std::filesystem::directory_entry>(std::filesystem::directory_iterator(folder), {})) {
          std::error_code broken;
          if (const std::string name = entry.path().filename(); name.starts_with('.')) {
            if (name != ".mcdrop") pass_over(entry, {Verdict::routine, "hidden"});
          } else if (!entry.is_directory(broken)) {
            files.insert(entry);
          } else {
            entry.is_symlink() ? folders.push_back(entry) : folders.push_front(entry);
          }
        }
      });
    }
    return files;
  }

  /// Whether the file is an input.
  bool consider(const Path& file) {
    const Verdict verdict = verdict_on(file);
    verdict.kind == Verdict::use ? use(file) : pass_over(file, verdict);
    return verdict.kind == Verdict::use;
  }

  Verdict verdict_on(const Path& file) const {
    std::error_code broken;
    const std::filesystem::file_status type = status(file, broken);
    if (broken == std::errc::too_many_symbolic_link_levels) return {Verdict::notable, "a link that leads in a circle"};
    if (is_other(type)) return {Verdict::routine, "a pipe, a socket or a device"};
    Verdict verdict = named_.contains(identity(file)) ? Verdict{Verdict::use} : judge_(file);
    if (verdict.kind != Verdict::unknown) return verdict;

    // A DICOM file may have any name, so one that a failed copy has left unreadable or blank ends up here.
    for (Index at = 0, block = 4096;; at += block, block = 1 << 20) {
      const std::string bytes = read_part(file, at, block);
      if (bytes.find_first_not_of('\0') != std::string::npos) return {Verdict::routine, "not of a format that is read"};
      if (bytes.empty() && at == 0) return {Verdict::notable, "the file is empty"};
      if (bytes.empty())
        fail("the file holds nothing but zeros, as after a copy that failed; copy it again or remove it");
    }
  }

  void use(const Path& file) {
    const auto [first, is_new] = used_.emplace(identity(file), absolute(file).lexically_normal());
    if (is_new) return inventory.files.push_back(file);
    if (first->second != absolute(file).lexically_normal())
      pass_over(file, {Verdict::notable, "a link to another input"});
  }

  const FileJudge& judge_;
  std::set<Path> named_;
  std::map<Path, Path> used_;  ///< From each file's real path to the path by which it was first found.
};

}  // namespace detail

/// The files that `arguments` stand for. A file among them is used as it is, and left for its reader to refuse. A
/// folder is searched at any depth and through links, and `judge` decides on each file in it. A folder without any
/// input is an error, which says that `wanted` was expected. No error stops the rest of the walk.
inline Inventory take_inventory(const std::vector<std::filesystem::path>& arguments, const FileJudge& judge,
                                std::string_view wanted) {
  return detail::FolderWalk(arguments, judge, wanted).inventory;
}

}  // namespace mcdrop
