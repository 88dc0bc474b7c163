#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/signal/names.hpp"

namespace mcdrop::mrs {

/// Whose measurement a macromolecule spectrum is.
enum class MacromoleculeSource { birch, challenge, philips };

inline constexpr std::array<std::string_view, 3> macromolecule_source_names{"birch", "challenge", "philips"};

constexpr std::string_view name_of(MacromoleculeSource source) {
  return macromolecule_source_names[static_cast<int>(source)];
}

inline MacromoleculeSource macromolecule_source_named(std::string_view name) {
  return enumerator_named<MacromoleculeSource>(name, macromolecule_source_names, "macromolecules");
}

/// Widths are FWHM at 3 T.
struct MacromoleculeLine {
  double ppm, area_percent, lorentzian_hz, gaussian_hz;
};

struct MacromoleculeTable {
  MacromoleculeSource source;
  double weight;  ///< How often it is drawn, relative to the others.
  std::vector<MacromoleculeLine> lines;
};

/// The brain's macromolecules at 3 T and an echo time of 30 ms, as Voigt lines.
inline const std::vector<MacromoleculeTable>& macromolecule_tables() {
  // clang-format off
  static const std::vector<MacromoleculeTable> tables{
      // As published by Birch et al., Magnetic Resonance in Medicine 2017;77:34.
      {MacromoleculeSource::birch, 0.5, {
          {0.90, 15.45, 0, 21.2}, {1.21, 6.01, 0, 19.2}, {1.38, 8.15, 0, 15.9}, {1.63, 1.07, 0, 7.5},
          {2.01, 9.66, 0, 29.0}, {2.09, 7.73, 0, 20.5}, {2.25, 7.73, 0, 17.9}, {2.61, 0.86, 0, 5.3},
          {2.96, 4.29, 0, 14.0}, {3.11, 2.36, 0, 17.9}, {3.67, 13.73, 0, 33.5}, {3.80, 1.50, 0, 11.9},
          {3.96, 21.46, 0, 37.5}}},
      // Fitted to `Mac` of the 2016 ISMRM fitting challenge: Marjańska, Deelchand and Kreis, MRM 2022;87:11.
      {MacromoleculeSource::challenge, 2, {
          {0.892, 7.89, 14.4, 0}, {0.975, 3.19, 12.1, 0}, {1.219, 5.69, 20.5, 0}, {1.300, 0.47, 0.0, 6.9},
          {1.377, 5.60, 14.2, 0}, {1.460, 3.03, 11.5, 0}, {1.540, 2.82, 14.3, 0}, {1.622, 4.09, 12.1, 0},
          {1.702, 2.80, 13.3, 0}, {1.784, 1.98, 12.3, 0}, {1.865, 1.89, 13.3, 0}, {1.961, 4.62, 13.2, 0},
          {2.039, 8.19, 12.0, 0}, {2.103, 3.71, 12.4, 0}, {2.192, 2.36, 13.6, 0}, {2.258, 2.38, 10.6, 0},
          {2.347, 0.08, 0.0, 4.4}, {2.378, 9.45, 32.1, 0}, {2.588, 2.51, 12.6, 0}, {2.679, 0.43, 0.1, 9.8},
          {2.753, 0.41, 4.2, 6.2}, {2.845, 2.52, 19.7, 0}, {2.984, 6.00, 12.9, 0}, {3.175, 2.51, 13.7, 0},
          {3.323, 0.65, 12.5, 0}, {3.578, 4.88, 19.7, 0}, {3.653, 0.35, 0.0, 6.6}, {3.727, 3.93, 14.3, 0},
          {3.859, 3.99, 12.6, 0}, {3.954, 1.56, 13.7, 0}}},
      // Fitted to the two metabolite-nulled Philips scans that come with Osprey (Oeltzschner et al.), beside lines
      // for the NAA and creatine that they still hold.
      {MacromoleculeSource::philips, 1, {
          {0.908, 12.61, 20.5, 13.9}, {1.217, 3.28, 0.7, 20.3}, {1.392, 6.19, 5.5, 19.1}, {1.637, 13.26, 27.1, 8.0},
          {1.790, 3.41, 25.5, 8.0}, {2.012, 9.99, 0.0, 29.4}, {2.248, 18.33, 40.0, 8.0}, {2.622, 1.92, 18.6, 8.0},
          {2.813, 2.20, 40.0, 8.0}, {2.977, 2.37, 0.0, 18.5}, {3.140, 3.32, 21.8, 11.6}, {3.660, 3.26, 9.5, 20.5},
          {3.811, 3.23, 11.3, 11.1}, {3.974, 8.35, 31.7, 8.0}, {4.308, 8.28, 40.0, 23.1}}},
      {MacromoleculeSource::philips, 1, {
          {0.901, 12.92, 22.5, 8.0}, {1.218, 2.68, 0.0, 17.4}, {1.390, 5.35, 0.0, 20.8}, {1.615, 13.60, 26.9, 8.0},
          {1.877, 15.34, 40.0, 26.0}, {2.027, 7.37, 0.0, 21.6}, {2.239, 16.17, 34.7, 8.0}, {2.623, 2.56, 21.2, 8.0},
          {2.740, 1.76, 40.0, 40.0}, {2.981, 4.08, 0.0, 23.2}, {3.140, 1.40, 0.0, 20.8}, {3.632, 2.58, 16.5, 8.5},
          {3.796, 3.56, 0.0, 22.3}, {3.974, 6.99, 40.0, 8.0}, {4.292, 3.62, 40.0, 40.0}}},
  };
  // clang-format on
  return tables;
}

/// The macromolecules at 7 T before any echo, as published by Bell et al. (MRM 2024) from Považan et al.'s scans. All
/// lines are moved by 0.04 ppm, which puts the first where the other tables have it. Only the fit uses this table.
inline MacromoleculeTable macromolecules_without_echo() {
  // clang-format off
  return {{}, 2, {
      {0.910, 11.51, 0, 13.5}, {1.195, 4.72, 0, 9.7}, {1.387, 11.28, 0, 10.9}, {1.665, 9.09, 0, 13.0},
      {2.030, 19.42, 0, 16.0}, {2.255, 15.35, 0, 13.5}, {2.990, 9.98, 0, 10.9}, {3.200, 0.77, 0, 20.2},
      {3.940, 17.88, 0, 45.9}}};
  // clang-format on
}

}  // namespace mcdrop::mrs
