#pragma once

#include <filesystem>
#include <map>
#include <numbers>
#include <string>

#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/mrs/quantify/water_scaling.hpp"
#include "mrs/formats/files.hpp"

/// Scans made at a scanner's own sampling, without the library's simulator of spectra or its grid.
namespace mcdrop::test {

using Amounts = std::map<std::string, double>;

inline const Amounts grey_matter{{"Ala", 0.5}, {"Asp", 1.6}, {"Cr", 5},    {"GABA", 1.3}, {"Glc", 1.2}, {"Gln", 3.5},
                                 {"Glu", 10},  {"GPC", 1.1}, {"GSH", 1.8}, {"Lac", 0.6},  {"mI", 6},    {"NAA", 11},
                                 {"NAAG", 1},  {"PC", 0.7},  {"PCr", 4},   {"PE", 1.5},   {"Tau", 2.3}};

/// The metabolites of a `Scanner` do not decay before the echo, so there is no relaxation to correct.
inline const mrs::WaterScaling unrelaxed{.relaxation = mrs::Relaxation::none};

inline std::filesystem::path shipped_models() { return std::filesystem::path(MCDROP_TESTS).parent_path() / "models"; }

inline const mrs::Model& shipped_model() {
  static const mrs::Model model = mrs::load_model(shipped_models() / "3t-te20-45.safetensors");
  return model;
}

/// The model for PRESS at TE 30 ms that the last release of format version 2 shipped.
inline const mrs::Model& stored_model() {
  static const mrs::Model model = mrs::load_model(MCDROP_TESTS "/mrs/models/version-2.safetensors");
  return model;
}

inline const mrs::BasisSet& press_bases() {
  static const mrs::BasisSet bases = mrs::built_in_basis_set(127.75, 30, mrs::Localisation::press);
  return bases;
}

class Scanner {
 public:
  explicit Scanner(const mrs::BasisOptions& options = {.points = 2048}, std::vector<std::string_view> more = {}) {
    more.insert(more.end(), mrs::built_in_names.begin(), mrs::built_in_names.end());
    basis_ = mrs::simulate_basis(options, more);
  }

  const mrs::Basis& basis() const { return basis_; }
  Eigen::ArrayXd seconds() const {
    return Eigen::ArrayXd::LinSpaced(basis_.points(), 0, basis_.points() - 1) / basis_.bandwidth_hz();
  }

  /// A line that is `gaussian_hz` wide, with `protons` mM of protons.
  mrs::Signal line(double ppm, double protons, double gaussian_hz = 0) const {
    using std::numbers::pi;
    const Eigen::ArrayXd t = seconds();
    const mrs::Complex turn(0, 2 * pi * (4.65 - ppm) * basis_.mhz());
    return protons * (turn * t - (pi * gaussian_hz * t).square() / (4 * std::numbers::ln2)).exp();
  }

  /// A coarse macromolecule spectrum, unlike any table of the library.
  mrs::Signal macromolecules() const {
    return line(0.9, 38, 22) + line(1.25, 20, 25) + line(1.42, 25, 22) + line(1.68, 42, 32) + line(2.04, 62, 28) +
           line(2.3, 42, 32) + line(2.65, 18, 40) + line(3.0, 20, 20) + line(3.2, 7, 20) + line(3.8, 45, 45);
  }

  /// The lines have the basis's 1 Hz, 2 Hz more, and a Gaussian of 5 Hz: 6.8 Hz in all.
  mrs::Fid scan(const Amounts& amounts, mrs::Signal others = {}) const {
    if (others.size() == 0) others.setZero(basis_.points());
    for (const auto& [name, amount] : amounts) others += amount * basis_.at(name);
    return {others.array() * line(4.65, 1, 5).array() * (-2 * std::numbers::pi * seconds()).exp(), basis_.acquisition};
  }

  /// 35,880 mM, of which 0.7 is seen.
  mrs::Fid water() const { return scan({}, line(4.65, 2 * 35880 * 0.7).array() * (-12 * seconds()).exp()); }

  mrs::Fid shifted(mrs::Fid fid, double ppm, double phase = 0) const {
    fid.samples.array() *= line(4.65 + ppm, 1).array() * std::polar(1.0, phase);
    return fid;
  }

 private:
  mrs::Basis basis_;
};

/// 127.74 MHz, 2048 points at 2 kHz.
inline const Scanner& philips() {
  static const Scanner scanner;
  return scanner;
}

inline mrs::Fid with_noise(mrs::Fid fid, double sd, Random random) {
  fid.samples += random_signal(fid.samples.size(), random, sd);
  return fid;
}

}  // namespace mcdrop::test
