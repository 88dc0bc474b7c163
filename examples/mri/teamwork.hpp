#pragma once

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "mcdrop/core/team.hpp"
#include "report/console.hpp"

namespace mcdrop::mri::tool {

/// The console for what every member of a team does alike: only the leader's is heard.
class OneVoice {
 public:
  OneVoice(report::Console& console, const Team& team) : heard_(team.leads() ? console : muted_) {}
  OneVoice(const OneVoice&) = delete;
  OneVoice& operator=(const OneVoice&) = delete;

  report::Console& operator*() const { return heard_; }
  report::Console* operator->() const { return &heard_; }

 private:
  std::ostream nowhere_{nullptr};
  report::Console muted_{.program = {}, .output = &nowhere_, .errors = &nowhere_, .quiet = true};
  report::Console& heard_;
};

/// Members that saw other files would wait for one another, or leave some undone.
inline void require_same_scans(const Team& team, const std::string& digest) {
  const std::vector<std::string> all = team.gather(digest);
  const auto other = std::ranges::find_if(all, [&](const std::string& theirs) { return theirs != all[0]; });
  if (other != all.end()) {
    fail("process ", other - all.begin(), " finds other scans than process 0; all must see the same files");
  }
}

}  // namespace mcdrop::mri::tool
