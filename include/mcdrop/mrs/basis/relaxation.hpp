#pragma once

// Published relaxation times in the adult brain.

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "mcdrop/mrs/basis/basis.hpp"

namespace mcdrop::mrs {

struct RelaxationTimes {
  double t1_ms, t2_ms;

  /// The share of the signal that relaxation leaves: exp(−TE/T2) (1 − exp(−TR/T1)).
  double attenuation(double te_ms, double tr_ms = HUGE_VAL) const {
    return std::exp(-te_ms / t2_ms) * (1 - std::exp(-tr_ms / t1_ms));
  }
};

/// The field strength that a scanner is sold as: those of 2.9 T count as 3 T, as they do in the literature.
inline double nominal_tesla(double mhz) {
  const double tesla = mhz / 42.577;
  for (const double usual : {1.5, 3.0, 7.0}) {
    if (std::abs(tesla / usual - 1) < 0.065) return usual;
  }
  return tesla;
}

namespace detail {

/// Values at 1.5, 3 and 7 T.
using ByField = std::array<double, 3>;

/// A power law joins the two nearest fields, and carries on beyond them.
inline double at_field(const ByField& values, double mhz) {
  const double tesla = nominal_tesla(mhz);
  const double other = tesla < 3 ? values[0] : values[2], other_tesla = tesla < 3 ? 1.5 : 7;
  return values[1] * std::pow(other / values[1], std::log(tesla / 3) / std::log(other_tesla / 3));
}

}  // namespace detail

enum class Compartment { grey, white, csf };

/// At 1.5 T these are the values of Gasparovic et al. (2006), and at 3 T those that Osprey and Gannet use: tissue from
/// Wansapura et al. (1999), and CSF from Lu et al. (2005) and Piechnik et al. (2009). At 7 T, T1 follows the power laws
/// of Rooney et al. (2007) and T2 is that of Marjańska et al. (2012), while CSF stays as at 3 T.
inline RelaxationTimes water_relaxation(Compartment compartment, double mhz) {
  static constexpr std::array<detail::ByField, 3> t1{{{1304, 1331, 1830}, {660, 832, 1150}, {2930, 3817, 3817}}};
  static constexpr std::array<detail::ByField, 3> t2{{{93, 110, 47}, {73, 79.2, 47}, {230, 503, 503}}};
  const auto row = static_cast<std::size_t>(compartment);
  return {detail::at_field(t1[row], mhz), detail::at_field(t2[row], mhz)};
}

/// T2 is the median over the human studies that Gudmundson et al. (2023) collected. At 1.5 T only the singlets have
/// enough of them, so the others get 1.33 times their T2 at 3 T; what was not measured at 7 T gets 0.66 times that.
/// T1 is the mean of grey and white matter in Mlynárik et al. (2001) and Puts et al. (2013) at 3 T and Xin et al.
/// (2013) at 7 T, as Osprey lists them, and is taken to be the same at 1.5 T as at 3 T. A metabolite that they lack
/// gets the typical values of the last row.
inline RelaxationTimes metabolite_relaxation(std::string_view name, double mhz) {
  struct Row {
    std::string_view name;
    double t1_at_3t, t1_at_7t;
    detail::ByField t2;
  };
  static constexpr auto rows = std::to_array<Row>({
      {"NAA", 1410, 1805, {357, 267, 170}}, {"NAAG", 1265, 1075, {279, 210, 139}}, {"Cr", 1350, 1760, {208, 160, 120}},
      {"PCr", 1350, 1760, {208, 160, 120}}, {"GPC", 1190, 1415, {304, 232, 151}},  {"PC", 1190, 1415, {304, 232, 151}},
      {"Glu", 1220, 1680, {238, 179, 136}}, {"Gln", 1265, 1690, {174, 131, 107}},  {"mI", 1120, 1235, {277, 208, 102}},
      {"sI", 1265, 1270, {166, 125, 104}},  {"GSH", 1265, 1100, {133, 100, 80}},   {"GABA", 1310, 1334, {117, 88, 87}},
      {"Tau", 1265, 2120, {149, 112, 92}},  {"PE", 1265, 1315, {158, 119, 79}},    {"Lac", 1265, 1507, {227, 171, 138}},
      {"Gly", 1265, 1507, {231, 174, 115}}, {"Asp", 1265, 1507, {184, 138, 91}},   {"Asc", 1265, 1507, {166, 125, 83}},
      {"", 1265, 1507, {200, 150, 105}},
  });
  if (name == coedited_name) name = "GABA";  // They are counted as GABA.
  const Row& row = *std::ranges::find(rows.begin(), rows.end() - 1, name, &Row::name);
  return {detail::at_field({row.t1_at_3t, row.t1_at_3t, row.t1_at_7t}, mhz), detail::at_field(row.t2, mhz)};
}

}  // namespace mcdrop::mrs
