#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/signal/names.hpp"
#include "mcdrop/mrs/signal/voxel_box.hpp"

namespace mcdrop::mrs {

/// How a voxel was selected.
enum class Localisation { press, steam, slaser, laser, special };

inline constexpr std::array<std::string_view, 5> localisation_names{"press", "steam", "slaser", "laser", "special"};

constexpr std::string_view name_of(Localisation sequence) { return localisation_names[static_cast<int>(sequence)]; }

/// The name that papers and scanners use.
constexpr std::string_view title_of(Localisation sequence) {
  return std::array{"PRESS", "STEAM", "semi-LASER", "LASER", "SPECIAL"}[static_cast<int>(sequence)];
}

inline Localisation localisation_named(std::string_view name) {
  return enumerator_named<Localisation>(name, localisation_names, "sequence");
}

/// What the editing pulses aim at, if a sequence has them.
enum class Editing { none, gaba };

inline constexpr std::array<std::string_view, 2> editing_names{"none", "gaba"};

/// The echo times at which MEGA-PRESS edits for GABA.
inline constexpr double least_edited_te_ms = 60, longest_edited_te_ms = 100;

/// LCModel's TRAMP and VOLUME. The samples of a .RAW file have been multiplied by tramp / volume.
struct RawScale {
  double tramp = 1, volume = 1;

  bool operator==(const RawScale&) const = default;
};

/// How a signal was measured. Few formats state all of it.
struct Acquisition {
  std::optional<double> mhz{};
  std::optional<double> bandwidth_hz{};
  std::optional<double> te_ms{};
  std::optional<double> tr_ms{};
  std::optional<Localisation> sequence{};
  std::optional<std::string> nucleus{};
  std::optional<double> mixing_ms{};      ///< STEAM's mixing time.
  std::optional<double> first_echo_ms{};  ///< PRESS's TE1, which no header states.
  std::optional<Editing> editing{};       ///< If a label says so. Otherwise the transients decide.

  // These belong to one scan, and `completed_by` never takes them from another.
  std::optional<VoxelBox> voxel{};
  std::optional<double> averages{};  ///< The excitations in the signal, or in each transient of a `Recording`.
  std::string scanner{};             ///< The maker and the model, in our own words: no text is taken from a header.
  std::optional<RawScale> raw_scale{};
  bool eddy_corrected = false;  ///< Whether eddy currents have been corrected already, as some scanners do.
  std::string voxel_doubt{};    ///< Why the voxel's position cannot be trusted, if it cannot.
  std::string other_editing{};  ///< What a label says is edited in place of GABA, in our own words.
  bool editing_given = false;   ///< Whether `editing` is the user's word, which overrules the labels and the signals.

  /// This acquisition, with the settings that it does not state taken from `other`.
  Acquisition completed_by(const Acquisition& other) const {
    Acquisition result = *this;
    for (const auto field : {&Acquisition::mhz, &Acquisition::bandwidth_hz, &Acquisition::te_ms, &Acquisition::tr_ms,
                             &Acquisition::mixing_ms, &Acquisition::first_echo_ms}) {
      if (!(result.*field)) result.*field = other.*field;
    }
    if (!sequence) result.sequence = other.sequence;
    if (!editing) result.editing = other.editing;
    if (!nucleus) result.nucleus = other.nucleus;
    return result;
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

inline constexpr std::array<AcquisitionSetting, 6> acquisition_settings{{
    {&Acquisition::mhz, "spectrometer frequency", "MHz", 10, 1500},
    {&Acquisition::bandwidth_hz, "bandwidth", "Hz", 100, 100'000},
    {&Acquisition::te_ms, "echo time", "ms", 1, 1000},
    {&Acquisition::tr_ms, "repetition time", "ms", 100, 100'000},
    {&Acquisition::mixing_ms, "mixing time", "ms", 1, 1000},
    {&Acquisition::first_echo_ms, "first echo", "ms", 2, 500},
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

}  // namespace mcdrop::mrs
