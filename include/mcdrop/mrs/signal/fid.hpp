#pragma once

#include <Eigen/Core>
#include <array>
#include <complex>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/shape.hpp"
#include "mcdrop/mrs/signal/names.hpp"

namespace mcdrop::mrs {

using Complex = std::complex<double>;

/// Complex points, evenly spaced in time or in frequency.
using Signal = Eigen::VectorXcd;

/// The chemical shift at the receiver's frequency: that of water at 37 °C.
inline constexpr double centre_ppm = 4.65;

/// The one sign convention, which is LCModel's and NIfTI-MRS's: a line at `ppm` is exp(2πi f t) with this f in Hz.
constexpr double to_hz(double ppm, double mhz) { return (centre_ppm - ppm) * mhz; }
constexpr double to_ppm(double hz, double mhz) { return centre_ppm - hz / mhz; }

/// How a voxel was selected.
enum class Localisation { press, steam, slaser };

inline constexpr std::array<std::string_view, 3> localisation_names{"press", "steam", "slaser"};

constexpr std::string_view name_of(Localisation sequence) { return localisation_names[static_cast<int>(sequence)]; }

/// The name that papers and scanners use.
constexpr std::string_view title_of(Localisation sequence) {
  return std::array{"PRESS", "STEAM", "semi-LASER"}[static_cast<int>(sequence)];
}

inline Localisation localisation_named(std::string_view name) {
  return enumerator_named<Localisation>(name, localisation_names, "sequence");
}

/// How a signal was measured. Few formats state all of it.
struct Acquisition {
  std::optional<double> mhz{};
  std::optional<double> bandwidth_hz{};
  std::optional<double> te_ms{};
  std::optional<double> tr_ms{};
  std::optional<Localisation> sequence{};
  std::optional<std::string> nucleus{};

  /// This acquisition, with what it does not state taken from `other`.
  Acquisition completed_by(const Acquisition& other) const {
    const auto either = [](const auto& first, const auto& second) { return first ? first : second; };
    return {either(mhz, other.mhz),     either(bandwidth_hz, other.bandwidth_hz), either(te_ms, other.te_ms),
            either(tr_ms, other.tr_ms), either(sequence, other.sequence),         either(nucleus, other.nucleus)};
  }

  bool operator==(const Acquisition&) const = default;
};

/// Whether `value` lies between the two, which NaN does not.
constexpr bool is_within(double value, double least, double greatest) { return value >= least && value <= greatest; }

/// A numeric field of an `Acquisition`, and the values that scanners can give it.
struct AcquisitionSetting {
  std::optional<double> Acquisition::*field;
  std::string_view name, unit;
  double least, greatest;

  bool is_possible(const Acquisition& acquisition) const {
    const auto& value = acquisition.*field;
    return !value || is_within(*value, least, greatest);
  }
};

inline constexpr std::array<AcquisitionSetting, 4> acquisition_settings{{
    {&Acquisition::mhz, "spectrometer frequency", "MHz", 10, 1500},
    {&Acquisition::bandwidth_hz, "bandwidth", "Hz", 100, 100'000},
    {&Acquisition::te_ms, "echo time", "ms", 1, 1000},
    {&Acquisition::tr_ms, "repetition time", "ms", 100, 100'000},
}};

/// Settings of an acquisition that are missing or cannot be right, and that the caller can supply.
struct AcquisitionError : ArgumentError {
  AcquisitionError(const std::string& message, std::vector<std::size_t> settings)
      : ArgumentError(message), settings(std::move(settings)) {}

  std::vector<std::size_t> settings;  ///< Their places in `acquisition_settings`.
};

/// Throws for a value outside its range, which is what a wrong unit gives.
inline void validate(const Acquisition& acquisition) {
  for (std::size_t i = 0; i < acquisition_settings.size(); ++i) {
    if (acquisition_settings[i].is_possible(acquisition)) continue;
    const auto& [field, name, unit, least, greatest] = acquisition_settings[i];
    throw AcquisitionError(text("expected the ", name, " to lie between ", least, " and ", greatest, ' ', unit,
                                ", got ", *(acquisition.*field), " (a wrong unit?)"),
                           {i});
  }
}

/// The value of a setting that the caller cannot do without. `whose` is for the error, as in "basis's ".
inline double required(const Acquisition& acquisition, std::optional<double> Acquisition::*field,
                       std::string_view whose = "") {
  if (acquisition.*field) return *(acquisition.*field);
  const auto* setting = std::ranges::find(acquisition_settings, field, &AcquisitionSetting::field);
  throw AcquisitionError(text("the ", whose, setting->name, " is not known"),
                         {static_cast<std::size_t>(setting - acquisition_settings.data())});
}

/// A free induction decay: the signal from one voxel, sampled from the top of the echo.
struct Fid {
  Signal samples;
  Acquisition acquisition;

  double mhz() const { return required(acquisition, &Acquisition::mhz); }
  double bandwidth_hz() const { return required(acquisition, &Acquisition::bandwidth_hz); }
};

/// A Lorentzian line of unit amplitude, exp(2πi hz t − π fwhm_hz t). Multiplying by it shifts and broadens a signal.
inline Signal lorentzian(double hz, double fwhm_hz, Index points, double bandwidth_hz) {
  const Complex step = std::exp(std::numbers::pi * Complex(-fwhm_hz, 2 * hz) / bandwidth_hz);
  Signal line(points);
  Complex value = 1;
  for (Complex& sample : line) {
    sample = value;
    value *= step;
  }
  return line;
}

}  // namespace mcdrop::mrs
