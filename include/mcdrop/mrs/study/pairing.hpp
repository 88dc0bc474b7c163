#pragma once

// Finds each spectrum's water scan. What a file holds says which is which, the voxels say which belong together, and
// names settle what those leave open.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "mcdrop/mrs/study/candidate.hpp"

namespace mcdrop::mrs::detail {

/// How well a water scan suits a spectrum.
struct Suit {
  Suit(Candidate& spectrum, Candidate& water) : spectrum(&spectrum), water(&water) {
    const Acquisition &own = spectrum.acquisition, &other = water.acquisition;
    const auto differ = [](const auto& a, const auto& b) { return a && b && *a != *b; };
    const auto clash = [](const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; };
    std::ranges::set_symmetric_difference(spectrum.label.words, water.label.words, std::back_inserter(unshared));
    nested = std::ssize(unshared) == std::abs(std::ssize(spectrum.label.words) - std::ssize(water.label.words));
    cited =
        spectrum.folder == water.folder && std::ranges::any_of(spectrum.cited, [&](const std::filesystem::path& file) {
          return file.filename() == water.path().filename();
        });
    const auto apart = distance_mm(own.voxel, other.voxel);
    elsewhere = apart > same_voxel_mm;
    same_voxel =
        apart && *apart < 0.2 && !clash(spectrum.subject, water.subject) && !clash(spectrum.session, water.session);
    same_protocol = !differ(own.sequence, other.sequence) &&
                    !(own.te_ms && other.te_ms && std::abs(*own.te_ms - *other.te_ms) >= 1);
  }

  /// A greater value means a better match. A scan of another voxel comes last, and is refused by name if there is no
  /// other.
  auto rank() const {
    return std::tuple(cited, !elsewhere, same_protocol, same_voxel, -std::ssize(unshared),
                      spectrum->format == water->format, !water->for_eddy_currents);
  }

  /// Whether the names leave no doubt. In BIDS, a water scan with no run in its name serves all runs.
  bool is_named() const {
    return cited || (nested && std::ranges::all_of(unshared, [](const std::string& word) {
                       return word == "run" || word.starts_with("run ");
                     }));
  }

  Candidate *spectrum, *water;
  Words unshared{};  ///< The words that only one of the two paths has.
  bool nested;       ///< Whether one path has all the words of the other.
  bool cited, elsewhere, same_voxel, same_protocol;
};

class Pairing {
 public:
  explicit Pairing(std::vector<Candidate>& scans) {
    for (Candidate& scan : scans) {
      (scan.is_water ? folders_[scan.folder_words].waters : folders_[scan.folder_words].spectra).push_back(&scan);
      for (const std::string& key : scan.is_water ? keys_of(scan) : Words()) waters_[key].push_back(&scan);
    }
    std::map<Candidate*, std::vector<Suit>> suitors;
    for (Candidate& scan : scans) {
      const std::vector<Suit> best = scan.is_water || !scan.entry.water.empty() ? std::vector<Suit>() : best_for(scan);
      if (best.size() == 1) suitors[best[0].water].push_back(best[0]);
      if (best.size() < 2) continue;
      doubt(scan, text("it could be ", best[0].water->path().string(), " or ", best[1].water->path().string()));
      for (const Suit& suit : best) suit.water->claimed = true;
    }
    for (const auto& [water, suits] : suitors) settle(*water, suits);
    for (const auto& [words, folder] : folders_) settle_leftovers(folder);
  }

 private:
  struct Folder {
    std::vector<Candidate*> spectra, waters;
  };

  /// A spectrum and its water scan share one of these at least: a word, all the words, the place or a citation.
  static Words keys_of(const Candidate& scan) {
    Words keys = scan.label.words;
    std::string& whole = keys.emplace_back("/");
    for (const std::string& word : scan.label.words) whole += word + '/';
    if (!scan.place().empty()) keys.push_back(scan.place());
    keys.push_back(scan.path().filename());
    for (const std::filesystem::path file : scan.cited) keys.push_back(file.filename());
    return keys;
  }

  /// The water scans that suit best, if any. Keys that many scans share are skipped, since they tell nothing and would
  /// make the search quadratic.
  std::vector<Suit> best_for(Candidate& spectrum) {
    std::set<Candidate*> near;
    for (const std::string& key : keys_of(spectrum)) {
      if (const auto& found = waters_[key]; found.size() <= 128) near.insert(found.begin(), found.end());
    }
    std::vector<Suit> best;
    for (Candidate* water : near) {
      const Suit suit(spectrum, *water);
      if (!(suit.cited || suit.same_voxel || suit.nested) || (!best.empty() && suit.rank() < best[0].rank())) continue;
      if (!best.empty() && suit.rank() > best[0].rank()) best.clear();
      best.push_back(suit);
    }
    return best;
  }

  /// A water scan serves several spectra only if its name or its voxel says so. A file named just "water" among many
  /// spectra stays unused.
  void settle(Candidate& water, const std::vector<Suit>& suits) {
    const auto closest =
        std::ranges::min(suits, {}, [](const Suit& suit) { return suit.unshared.size(); }).unshared.size();
    bool used = false;
    for (const Suit& suit : suits) {
      const bool near = suit.unshared.size() == closest || suit.spectrum->folder == water.folder;
      if (suits.size() > 1 && !suit.is_named() && !(suit.same_voxel && near)) continue;
      suit.spectrum->entry.water = water.entry.spectrum;
      add_eddy_water(*suit.spectrum, water);
      water.claimed = used = true;
    }
    if (used || water.is_nameless()) return;
    for (const Suit& suit : suits)
      doubt(*suit.spectrum, text(water.path().string(), " could be that of ", suits.size(), " spectra"));
    water.claimed = true;
  }

  /// The acq-ecc scan beside a water scan serves the same spectrum, unless its sidecar cites only others.
  void add_eddy_water(Candidate& spectrum, const Candidate& water) {
    for (Candidate* other : folders_[water.folder_words].waters) {
      if (!other->for_eddy_currents || other == &water || other->label.words != water.label.words) continue;
      if (!spectrum.cited.empty() && !Suit(spectrum, *other).cited) continue;
      spectrum.entry.eddy_water = other->entry.spectrum;
      other->claimed = true;
    }
  }

  /// A folder's only spectrum and only water scan are a pair under any names, unless their numbers, voxels or
  /// frequencies differ. Any other water that is left over casts doubt on the spectra that have none.
  static void settle_leftovers(const Folder& folder) {
    const auto left = std::ranges::find_if(folder.waters, [](const Candidate* water) {
      return !water->claimed && water->readable && !water->is_nameless();
    });
    for (Candidate* spectrum : left == folder.waters.end() ? std::vector<Candidate*>() : folder.spectra) {
      const Suit suit(*spectrum, **left);
      if (!spectrum->entry.water.empty() || !spectrum->entry.doubt.empty()) continue;
      const auto numbers = [](const Candidate* scan) {
        std::multiset<std::string> found;
        for (const std::string& word : scan->label.words) {
          if (word.find(' ') != std::string::npos) found.insert(word.substr(word.find(' ')));
        }
        return found;
      };
      const auto &own = spectrum->acquisition.mhz, &other = (*left)->acquisition.mhz;
      const bool same_tuning = !own || !other || std::abs(*own / *other - 1) < 3e-7;
      if (folder.spectra.size() == 1 && folder.waters.size() == 1 &&
          (suit.elsewhere || (same_tuning && numbers(spectrum) == numbers(*left)))) {
        spectrum->entry.water = (*left)->entry.spectrum;
      } else {
        doubt(*spectrum, text((*left)->path().string(), " lies beside it under another name"));
      }
      (*left)->claimed = true;
    }
  }

  static void doubt(Candidate& spectrum, const std::string& cause) {
    spectrum.entry.doubt = "its water scan is ambiguous: " + cause + "; pair them in a CSV list";
  }

  std::map<std::string, std::vector<Candidate*>> waters_;
  std::map<Words, Folder> folders_;
};

}  // namespace mcdrop::mrs::detail
