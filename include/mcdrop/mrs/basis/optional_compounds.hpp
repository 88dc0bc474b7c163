#pragma once

// Compounds that a healthy brain lacks, and that the fit takes in only when it is asked to.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/io/text.hpp"
#include "mcdrop/mrs/basis/spin_systems.hpp"
#include "mcdrop/mrs/signal/names.hpp"

namespace mcdrop::mrs {

struct OptionalCompound {
  std::string_view title;
  Molecule molecule;
};

/// The constants of 2HG are those of Choi et al. (Nature Medicine 2012), and MSM's shift that of Kaiser et al. (2020).
/// The others are from Govindaraju, Young and Maudsley (2000) and from de Graaf's In Vivo NMR Spectroscopy.
inline const std::vector<OptionalCompound>& optional_compounds() {
  static const std::vector<OptionalCompound> compounds{
      {"2-hydroxyglutarate",
       {"2HG",
        {{1,
          {4.022, 1.825, 1.977, 2.221, 2.272},
          {{0, 1, 7.6}, {0, 2, 4.1}, {1, 2, -14}, {1, 3, 5.3}, {1, 4, 10.4}, {2, 3, 10.6}, {2, 4, 6}, {3, 4, -15}}}}}},
      {"acetate", {"Ace", {{3, {1.904}}}}},
      {"acetone", {"Acn", {{6, {2.222}}}}},
      {"beta-hydroxybutyrate",
       {"bHB",
        {{1,
          {2.388, 2.294, 4.133, 1.186, 1.186, 1.186},
          {{0, 1, -14.5}, {0, 2, 7.3}, {1, 2, 6.3}, {2, 3, 6.3}, {2, 4, 6.3}, {2, 5, 6.3}}}}}},
      {"citrate", {"Cit", {{2, {2.54, 2.65}, {{0, 1, -15.1}}}}}},
      {"methylsulfonylmethane", {"MSM", {{6, {3.142}}}}},
      {"pyruvate", {"Pyr", {{3, {2.358}}}}},
      {"serine", {"Ser", {{1, {3.8347, 3.9379, 3.9764}, {{0, 1, 5.979}, {0, 2, 3.561}, {1, 2, -12.254}}}}}},
      {"succinate", {"Suc", {{4, {2.394}}}}},
      {"threonine",
       {"Thr", {{1, {3.578, 4.246, 1.316, 1.316, 1.316}, {{0, 1, 4.917}, {1, 2, 6.35}, {1, 3, 6.35}, {1, 4, 6.35}}}}}},
  };
  return compounds;
}

/// The compound with this short name or title, in either case, or null.
inline const OptionalCompound* find_optional(std::string_view name) {
  for (const OptionalCompound& compound : optional_compounds()) {
    if (lower_case(name) == lower_case(compound.molecule.name) || lower_case(name) == compound.title) return &compound;
  }
  return nullptr;
}

/// The short names of the compounds that a user has asked for, each once and in a fixed order.
inline std::vector<std::string_view> optional_names(const std::vector<std::string>& asked) {
  std::vector<std::string_view> names;
  std::string choices;
  for (const OptionalCompound& compound : optional_compounds()) {
    if (std::ranges::count(asked, &compound, find_optional) > 0) names.push_back(compound.molecule.name);
    choices += text(choices.empty() ? "" : ", ", compound.molecule.name, " (", compound.title, ')');
  }
  for (const std::string& name : asked) {
    if (find_optional(name) == nullptr)
      fail<ArgumentError>("cannot add \"", name, "\" to the fit: expected some of ", choices);
  }
  return names;
}

}  // namespace mcdrop::mrs
