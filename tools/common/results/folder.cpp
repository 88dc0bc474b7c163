#include "common/results/folder.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "common/interrupts.hpp"
#include "common/results/file_lock.hpp"

namespace mcdrop::tools {

namespace {

constexpr std::string_view record_ending = ".record";
constexpr const char* remedy = "; choose another --out, or add --force";

/// The claim's record as it will be, but for its files and payload.
Record record_of(const Claim& claim, const FolderRules& rules, Record::State state) {
  Record record{.name = claim.name, .content = claim.content, .kind = rules.kind, .state = state};
  if (claim.source.empty()) return record;
  std::error_code unreadable;
  const std::filesystem::path source = weakly_canonical(absolute(claim.source), unreadable);
  record.input = checksum(source.string() + claim.part);
  record.trail = trail_of(source);
  return record;
}

bool same_place(const Record& a, const Record& b) {
  return !a.input.empty() && a.input == b.input && (a.trail == b.trail || a.trail.empty() || b.trail.empty());
}

}  // namespace

/// The right to change the folder, which one thread of one process has at a time.
class ResultsFolder::Turn {
 public:
  explicit Turn(ResultsFolder& folder)
      : threads_(folder.mutex_), processes_((create_directories(folder.records_), folder.records_ / "../lock")) {}

 private:
  std::scoped_lock<std::mutex> threads_;
  FileLock processes_;
};

ResultsFolder::ResultsFolder(std::filesystem::path path, FolderRules rules)
    : path_(std::move(path)), records_(path_ / ".mcdrop" / rules.tool), rules_(std::move(rules)) {
  require_writable(records_ / "lock");
  const Inheritance found = rules_.inherit && is_directory(path_) && !read("") ? rules_.inherit() : Inheritance{};
  if (!found.records.empty() || !found.summaries.empty()) {
    const Turn turn(*this);
    if (!read("")) {  // The ledger comes last, so that a run which is killed here leaves the work to the next.
      Record ledger;
      for (const Record& record : found.records) write(record);
      for (const std::string& file : found.summaries) ledger.payload += digest(file + read_file(path_ / file)) + ' ';
      write(ledger);
    }
  }
  Interrupts::before_ending([this] {
    if (!read("")) return;
    static const Turn for_good(*this);  // No other thread may add a record that the summaries would lack.
    rebuild();
  });
}

ResultsFolder::~ResultsFolder() { Interrupts::before_ending({}); }

std::optional<Record> ResultsFolder::read(const std::string& name) const {
  const std::filesystem::path file = records_ / text(name, record_ending);
  if (!exists(file)) return std::nullopt;
  return naming(file, [&] { return decode_record(name, read_file(file)); });
}

void ResultsFolder::write(const Record& record) const {
  write_file(records_ / text(record.name, record_ending), encode(record));
}

/// The record without a name is the folder's own. Its kind is the one that was last seen to agree with all records,
/// and its payload has a hash of each summary's name and content.
Record ResultsFolder::ledger() const { return read("").value_or(Record{}); }

std::vector<Record> ResultsFolder::records() const {
  std::vector<Record> all;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(records_, none)) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() == record_ending && !name.starts_with(PendingFile::prefix))
      all.push_back(read(name).value());
  }
  std::ranges::sort(all, {}, &Record::name);
  return all;
}

bool ResultsFolder::is_summary(const std::string& file) const {
  if (!is_regular_file(path_ / file)) return false;
  const std::string hash = digest(file + read_file(path_ / file));  // Another run writes the ledger before the file.
  return ledger().payload.find(hash) != std::string::npos;
}

bool ResultsFolder::is_free(const std::string& summary) const {
  return !exists(path_ / summary) || is_summary(summary);
}

void ResultsFolder::require_free(const std::string& summary) const {
  rules_.inputs.check(path_ / summary);
  if (rules_.force || is_free(summary)) return;
  fail_on(path_ / summary, "exists, and was not written by this command or has been changed since; move it", remedy);
}

void ResultsFolder::check(const Claim& claim) const {
  for (const std::string& file : claim.files) rules_.inputs.check(path_ / file);
  if (ledger().kind != rules_.kind) {
    for (const Record& other : records()) {
      if (other.state != Record::done || other.kind == rules_.kind || (rules_.force && other.name == claim.name))
        continue;
      fail_on(path_, "it has ", other.name, " in ", other.kind, ", and one table cannot mix that with ", rules_.kind,
              "; choose another --out");
    }
  }
  if (rules_.force) return;

  // Another run writes its record before its files, so these are looked for first.
  std::vector<std::string> in_the_way = claim.files;
  std::erase_if(in_the_way, [&](const std::string& file) { return !exists(symlink_status(path_ / file)); });
  const std::optional<Record> old = read(claim.name);
  const bool ours = !old || old->state == Record::renamed || old->content == claim.content ||
                    (rules_.follow_changes && same_place(*old, record_of(claim, rules_, Record::claimed)));
  if (!ours && (!in_the_way.empty() || (old->state == Record::done && !rules_.follow_changes))) {
    fail_on(path_, "it has the results of another input named ", claim.name, "; rename the input", remedy);
  }
  for (const std::string& file : in_the_way) {
    if (claim.recognised || (old && old->files.contains(file)) || is_summary(file)) continue;
    fail_on(path_ / file, "exists and is not a result of this input", remedy);
  }
}

std::optional<std::string> ResultsFolder::reuse(const Claim& claim,
                                                const std::function<bool(const std::string&)>& suffice) {
  if (rules_.force || !read(claim.name) || ledger().kind != rules_.kind) return std::nullopt;
  const Turn turn(*this);
  const Record old = read(claim.name).value();
  if (old.state == Record::claimed || old.content != claim.content || old.kind != rules_.kind ||
      !old.is_intact(path_) || !suffice(old.payload)) {
    return std::nullopt;
  }
  Record now = record_of(claim, rules_, Record::done);
  now.payload = old.payload;
  now.files = old.files;
  if (now != old) write(now);
  return now.payload;
}

/// Writes and gives a record that owns the claim's files, and those of the record that it replaces.
Record ResultsFolder::take(const Claim& claim) const {
  check(claim);
  if (Record own = ledger(); own.kind != rules_.kind || !read("")) {
    own.kind = rules_.kind;
    write(own);
  }
  Record record = record_of(claim, rules_, Record::claimed);
  record.files = read(claim.name).value_or(Record{}).files;
  for (const std::string& file : claim.files) record.files[file];
  write(record);
  return record;
}

void ResultsFolder::claim(const Claim& claim) {
  check(claim);
  const Turn turn(*this);
  take(claim);
}

void ResultsFolder::store(const Claim& claim, const std::string& payload,
                          const std::function<void(std::size_t, PendingFile&)>& write_result) {
  check(claim);
  std::set<std::filesystem::path> subfolders;
  for (const std::filesystem::path file : claim.files) {
    if (file.has_parent_path()) subfolders.insert(path_ / file.parent_path());
  }
  create_directories(path_);
  for (const auto& subfolder : subfolders) {
    create_directories(subfolder);
    PendingFile::discard_leftovers(subfolder);
  }
  std::deque<PendingFile> files;
  for (std::size_t i = 0; i < claim.files.size(); ++i) write_result(i, files.emplace_back(path_ / claim.files[i]));

  const Turn turn(*this);
  Record record = take(claim);
  for (const auto& earlier : std::exchange(record.files, {})) {
    const bool outdated = std::ranges::count(claim.files, earlier.first) == 0;
    if (outdated && !rules_.inputs.has(path_ / earlier.first)) remove(path_ / earlier.first);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    files[i].commit();
    record.files[claim.files[i]] = file_size(files[i].target());
  }
  record.payload = payload;
  record.state = Record::done;
  write(record);
  try {
    if (Clock::now() >= next_rebuild_) rebuild();
  } catch (const FileError&) {
    next_rebuild_ = Clock::time_point::max();  // This input is safe, and `finish` will report the cause once.
  }
}

void ResultsFolder::withdraw(const Claim& claim) {
  if (!read(claim.name)) return;
  const Turn turn(*this);
  Record old = read(claim.name).value();
  const bool unread = claim.content.empty(), same_source = same_place(old, record_of(claim, rules_, Record::failed));
  if (old.state != Record::done ||
      !(old.content == claim.content || (same_source && (unread || rules_.follow_changes))))
    return;
  old.state = Record::failed;
  write(old);
}

/// An input of this run may have an earlier record under another name: its file was renamed or moved, or a namesake
/// came or went. A copy whose original is still there is an input of its own.
void ResultsFolder::retire_renamed(std::vector<Record>& records) const {
  std::set<std::string> places, contents;
  for (const Record& record : records) {
    if (record.state != Record::done || !rules_.names.contains(record.name) || record.trail.empty()) continue;
    places.insert(record.input + record.trail + (rules_.follow_changes ? "" : record.content));
    contents.insert(record.content);
  }
  for (Record& record : records) {
    if (record.state == Record::renamed || rules_.names.contains(record.name)) continue;
    const bool moved = contents.contains(record.content) && (record.trail.empty() || is_gone(record.trail));
    if (!moved && !places.contains(record.input + record.trail + (rules_.follow_changes ? "" : record.content)))
      continue;
    record.state = Record::renamed;
    write(record);
  }
  std::erase_if(records, [](const Record& record) { return record.state == Record::renamed; });
}

std::vector<std::filesystem::path> ResultsFolder::rebuild() {
  if (!rules_.summarise) return {};
  const Clock::time_point start = Clock::now();
  std::vector<Record> all = records();
  retire_renamed(all);
  const Summaries summaries = rules_.summarise(all, *this);

  // The ledger knows the old summaries as well as the new ones, in case this run is killed between the two.
  Record own = ledger();
  constexpr std::size_t most_bytes = 1024;
  own.payload.resize(std::min(own.payload.size(), most_bytes));
  for (const auto& [file, content] : summaries) {
    require_free(file);
    own.payload.insert(0, digest(file + content) + ' ');
  }
  if (!summaries.empty()) write(own);
  std::vector<std::filesystem::path> paths;
  for (const auto& [file, content] : summaries) write_file(paths.emplace_back(path_ / file), content);
  next_rebuild_ = Clock::now() + 20 * (Clock::now() - start);  // So rebuilding takes at most a twentieth of a run.
  return paths;
}

std::vector<std::filesystem::path> ResultsFolder::finish() {
  PendingFile::discard_leftovers(path_);
  if (!read("")) return {};
  PendingFile::discard_leftovers(records_);
  const Turn turn(*this);
  return rebuild();
}

}  // namespace mcdrop::tools
