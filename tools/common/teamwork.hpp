#pragma once

#include <algorithm>
#include <exception>
#include <sstream>
#include <string>
#include <vector>

#include "common/console.hpp"
#include "mcdrop/core/team.hpp"

namespace mcdrop::tools {

/// The console for work that every member of a team does alike, so that each message appears once. Only the leader
/// prints; another member's errors appear only if its command then fails.
class TeamConsole {
 public:
  TeamConsole(Console& console, const Team& team)
      : muted_{.program = console.program, .output = &nowhere_, .errors = &unheard_, .quiet = true},
        errors_(*console.errors),
        heard_(team.leads() ? console : muted_) {}
  TeamConsole(const TeamConsole&) = delete;
  TeamConsole& operator=(const TeamConsole&) = delete;
  ~TeamConsole() {
    if (muted_.failed && std::uncaught_exceptions() > 0) errors_ << unheard_.str() << std::flush;
  }

  Console& operator*() const { return heard_; }
  Console* operator->() const { return &heard_; }

 private:
  std::ostream nowhere_{nullptr};
  std::ostringstream unheard_;
  Console muted_;
  std::ostream& errors_;
  Console& heard_;
};

/// Members that saw other files would wait for one another, or leave some undone.
inline void require_same_inputs(const Team& team, const std::string& digest) {
  const std::vector<std::string> all = team.gather(digest);
  const auto other = std::ranges::find_if(all, [&](const std::string& theirs) { return theirs != all[0]; });
  if (other != all.end()) {
    fail("process ", other - all.begin(), " finds other inputs than process 0; all must see the same files");
  }
}

}  // namespace mcdrop::tools
