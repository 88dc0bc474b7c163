#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "mcdrop/core/mask.hpp"

namespace mcdrop {

/// Masks for a known number of passes, chosen so that their first-order sampling errors cancel.
///
/// The passes come in blocks of up to 128 that share a label, and differ in their steps. At rate 1/2 a unit's steps
/// are a column of a Hadamard matrix: it is kept in exactly half the block, and is uncorrelated over the block with
/// the units of other columns. At other rates they are a permutation of 0, 1, 2, ..., which takes the unit evenly
/// round the circle: it is dropped as nearly its share of times as whole numbers allow.
class OrthogonalMasks {
 public:
  struct Site {
    DropoutSite site;
    Index units;
  };

  static constexpr Index longest = 128;

  /// `sites` are in the order of their calls. No block is longer than `block`, and different blocks are independent.
  OrthogonalMasks(Index passes, const std::vector<Site>& sites, Index block = longest)
      : passes_(passes), block_(block) {
    // Consecutive columns are orthogonal. The first go to the two ends of the network, which move its output most.
    Index column = 0;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const auto& [site, units] = sites[i % 2 == 0 ? sites.size() - 1 - i / 2 : i / 2];
      first_columns_[site.number] = std::exchange(column, column + units);
      imbalance_ = std::max(imbalance_, imbalance_at(site.rate));
    }
  }

  Mask mask(std::uint64_t seed, const DropoutSite& site, Index pass) const {
    const auto [first, length] = block_of(pass, site.rate);
    if (length == 1) return {seed, site, first};
    const Index row = pass - first, column = first_columns_.at(site.number);
    if (site.rate != 0.5) return {seed, site, first, {&permutations(length)[row * pitch], columns, column}};
    if (row == 0) return {seed, site, first};
    const auto& sequence = paley_sequence(length - 1);
    return {seed, site, first, {sequence.data(), std::ssize(sequence) - Steps::overhang, column + row}};
  }

  /// The degrees of freedom that estimating the mean costs the variance: 1 for independent passes, and close to 0 for
  /// balanced ones. It is exact for an output that is linear in masks of one rate.
  double imbalance() const { return imbalance_; }

  /// The block length, up to `most`, for a prediction that reports its standard error. The error needs many blocks,
  /// while precision needs long ones in which each unit is dropped a whole number of times.
  static Index block_for_errors(Index passes, const std::vector<Site>& sites, Index most = longest) {
    std::vector<Site> kinds;
    for (const Site& each : sites) {
      const auto rate = [](const Site& kind) { return kind.site.rate; };
      if (std::ranges::count(kinds, each.site.rate, rate) == 0) kinds.push_back(each);
    }
    std::pair<double, Index> best{HUGE_VAL, 1};
    for (Index length = 2; length <= std::min(most, passes / 2); ++length) {
      const Index blocks = passes / length;
      const double few_blocks = 0.25 / static_cast<double>(blocks - 1), uneven = passes % length == 0 ? 0 : 0.05;
      const double cost = OrthogonalMasks(passes, kinds, length).imbalance() + 2.0 / length + few_blocks + uneven;
      best = std::min(best, {cost, length});
    }
    return best.second;
  }

 private:
  static constexpr Index columns = 1021, pitch = columns + Steps::overhang;
  /// The orders for which Paley's construction gives a Hadamard matrix: one more than a prime of the form 4k + 3.
  static constexpr std::array<Index, 18> hadamard_orders{128, 108, 104, 84, 80, 72, 68, 60, 48,
                                                         44,  32,  24,  20, 12, 8,  4,  2,  1};

  /// The first pass and the length of a pass's block.
  std::pair<Index, Index> block_of(Index pass, double rate) const {
    if (pass >= passes_) return {pass, 1};
    for (Index first = pass - pass % block_, end = std::min(first + block_, passes_), length = 0;; first += length) {
      length = end - first;
      if (rate == 0.5) length = *std::ranges::find_if(hadamard_orders, [&](Index order) { return order <= length; });
      if (pass < first + length) return {first, length};
    }
  }

  /// The variance of how often a unit is dropped, relative to that under independent masks.
  double imbalance_at(double rate) const {
    const auto variance = [&](Index begin, Index end) {
      double total = 0;
      for (Index pass = begin, length = 0; pass < end; pass += length) {
        length = block_of(pass, rate).second;
        const double fraction = std::fmod(rate * static_cast<double>(length), 1);
        total += fraction * (1 - fraction);
      }
      return total;
    };
    const Index whole = passes_ / block_;
    const double total =
        (whole > 0 ? static_cast<double>(whole) * variance(0, block_) : 0) + variance(whole * block_, passes_);
    return total / (static_cast<double>(passes_) * rate * (1 - rate));
  }

  using Table = std::vector<std::uint32_t>;

  /// Returns make(size), which is computed only once for each `make` and size.
  template <class Make>
  static const Table& memoised(Index size, Make make) {
    static std::array<std::once_flag, longest + 1> made;
    static std::array<Table, longest + 1> tables;
    std::call_once(made[size], [&] { tables[size] = make(size); });
    return tables[size];
  }

  /// 0 at the non-zero squares modulo a prime, and 1 elsewhere. A row of zeros and the rotations of this sequence are
  /// Paley's Hadamard matrix, without its constant column.
  static const Table& paley_sequence(Index size) {
    return memoised(size, [](Index prime) {
      Table sequence(round_up(Steps::overhang, prime) + Steps::overhang, 1);
      for (Index root = 1; root < prime; ++root) {
        for (Index i = root * root % prime; i < std::ssize(sequence); i += prime) sequence[i] = 0;
      }
      return sequence;
    });
  }

  /// A table of shape (size, pitch), each column of which is a permutation of 0, ..., size - 1.
  static const Table& permutations(Index size) {
    return memoised(size, [](Index length) {
      Table table(length * pitch);
      for (Index column = 0; column < pitch; ++column) {
        const auto order = Random(column % columns, Purpose::shuffling).permutation(length);
        for (Index row = 0; row < length; ++row) table[row * pitch + column] = static_cast<std::uint32_t>(order[row]);
      }
      return table;
    });
  }

  Index passes_, block_;
  std::map<Index, Index> first_columns_;  // The column of each site's first unit.
  double imbalance_ = 0;
};

}  // namespace mcdrop
