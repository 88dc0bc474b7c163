#pragma once

#include <Eigen/Core>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/basis/basis.hpp"

namespace mcdrop::mrs {

/// What is reported for a list of metabolites: each of them, then tNAA, tCr, tCho and Glx where a member is listed,
/// and GABA+ where the co-edited macromolecules are.
struct Reported {
  /// Free choline, which phantoms hold, can count towards tCho. Trained models leave it out.
  explicit Reported(const std::vector<std::string>& metabolites, bool with_free_choline = false) : names(metabolites) {
    constexpr auto sums = std::to_array<std::array<std::string_view, 3>>({{"tNAA", "NAA", "NAAG"},
                                                                          {"tCr", "Cr", "PCr"},
                                                                          {"tCho", "GPC", "PC"},
                                                                          {"Glx", "Glu", "Gln"},
                                                                          {"GABA+", "GABA", coedited_name}});
    const Index count = std::ssize(metabolites);
    Eigen::MatrixXd rows = Eigen::MatrixXd::Identity(count + std::ssize(sums), count);
    for (const auto& [sum, first, second] : sums) {
      if (second == coedited_name && !index_of(metabolites, second)) continue;
      for (const std::string_view member : {first, second}) {
        if (const auto k = index_of(metabolites, member)) rows(std::ssize(names), *k) = 1;
      }
      if (const auto k = index_of(metabolites, "Cho"); k && with_free_choline && sum == "tCho")
        rows(std::ssize(names), *k) = 1;
      if (rows.row(std::ssize(names)).any()) names.emplace_back(sum);
    }
    weights = rows.topRows(std::ssize(names));
    creatine = index_of(names, "tCr").value_or(0);
  }

  std::vector<std::string> names;
  Eigen::MatrixXd weights;  ///< A row per name and a column per metabolite.
  Index creatine = 0;       ///< The row of tCr.
};

}  // namespace mcdrop::mrs
