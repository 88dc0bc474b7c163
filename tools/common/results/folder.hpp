#pragma once

// The folder that a command writes its results to, while any number of other runs may do the same.
//
// Each input has a record in DIR/.mcdrop/TOOL/, which says whose its files are. Tables and indexes are only ever
// rebuilt from the records, so a run that is stopped or killed loses no input that it had finished.

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/results/paths.hpp"
#include "common/results/record.hpp"

namespace mcdrop::tools {

/// An input that wants a name in the folder.
struct Claim {
  std::string name;
  std::filesystem::path source{};
  std::string part{};                ///< Tells apart the inputs of one source, such as the series in a folder.
  std::string content{};             ///< A hash of what it holds. It is the same for a copy, and differs for any other.
  std::vector<std::string> files{};  ///< The names of its results, which may lie in a subfolder.
  bool recognised = false;           ///< Whether the caller knows files of those names to be this input's.
};

class ResultsFolder;

/// Tables and indexes: the content of each file, by its name.
using Summaries = std::map<std::string, std::string>;

/// What a release without records left in a folder.
struct Inheritance {
  std::vector<Record> records{};
  std::vector<std::string> summaries{};  ///< The names of its tables and indexes, which may now be replaced.
};

struct FolderRules {
  std::string tool;
  bool force = false;  ///< Whether to replace what is in the way, unless it is one of `inputs`.
  /// Whether a source whose content has changed replaces its results. Otherwise it counts as another input.
  bool follow_changes = false;
  /// What all finished records must share, since one table cannot mix it: a unit, say.
  std::string kind{};
  ResultPaths inputs{};
  std::set<std::string> names{};           ///< Those of all the inputs of this run.
  std::function<Inheritance()> inherit{};  ///< Called if the folder exists and has no records. It may throw.
  /// Gets every record but those of inputs that have been renamed, sorted by name. It may be called on any thread.
  std::function<Summaries(const std::vector<Record>&, const ResultsFolder&)> summarise{};
};

/// Any thread may call its functions. It creates nothing until there is something to keep.
class ResultsFolder {
 public:
  ResultsFolder(std::filesystem::path path, FolderRules rules);
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder();

  const std::filesystem::path& path() const { return path_; }

  /// Throws if the name is another input's, if a file in the way is not this input's, or if the kind differs. Call it
  /// before long work; `claim` and `store` check again.
  void check(const Claim& claim) const;

  /// The payload of the claim's earlier results, if they are intact, of the same content, and `suffice`. They then
  /// count as done.
  std::optional<std::string> reuse(const Claim& claim, const std::function<bool(const std::string&)>& suffice);

  /// Makes the files the claim's own, for a command that then writes them itself.
  void claim(const Claim& claim);

  /// `write(i, file)` fills the claim's i-th file. None takes its name until all are written.
  void store(const Claim& claim, const std::string& payload,
             const std::function<void(std::size_t, PendingFile&)>& write);

  /// Takes an input that now fails out of the tables, if the name's record is its own. Its files stay, since they may
  /// be all that is left of it. The claim needs no files, and no content if that could not be read.
  void withdraw(const Claim& claim);

  /// Every input's record, sorted by name.
  std::vector<Record> records() const;

  /// Whether a summary may take this name: no file has it, or an earlier summary that nobody has changed.
  bool is_free(const std::string& summary) const;
  /// Throws unless it is free or forced. Call it before the work, for a summary that can have no other name.
  void require_free(const std::string& summary) const;

  /// Rebuilds the summaries, and gives their paths. That also happens on Ctrl-C, and whenever `store` can afford it.
  std::vector<std::filesystem::path> finish();

 private:
  using Clock = std::chrono::steady_clock;
  class Turn;

  std::optional<Record> read(const std::string& name) const;
  void write(const Record& record) const;
  Record ledger() const;
  bool is_summary(const std::string& file) const;
  Record take(const Claim& claim) const;
  void retire_renamed(std::vector<Record>& records) const;
  std::vector<std::filesystem::path> rebuild();

  std::filesystem::path path_, records_;
  FolderRules rules_;
  std::mutex mutex_;
  Clock::time_point next_rebuild_{};
};

}  // namespace mcdrop::tools
