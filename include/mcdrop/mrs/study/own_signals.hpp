#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "mcdrop/io/text.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

/// A user's own basis and macromolecules, read once for all the spectra of a study.
class OwnSignals {
 public:
  /// Either path may be empty. `macromolecules` is a metabolite-nulled spectrum, or a .BASIS that holds one.
  OwnSignals(const std::filesystem::path& basis, const std::filesystem::path& macromolecules,
             Acquisition supplied = {}) {
    supplied.editing.reset();  // The supplied editing applies to the spectra, not to these files.
    supplied.editing_given = false;
    if (!basis.empty()) basis_ = read_basis(basis, supplied);
    if (macromolecules.empty()) return;
    naming(macromolecules, [&] {
      const Fid scan = read_macromolecules(macromolecules, supplied);
      macromolecule_mhz_ = scan.mhz();
      macromolecules_ = measured_macromolecules(scan);
    });
  }

  /// Puts them in the options for a spectrum. May be called from several threads.
  void give(QuantifyOptions& options, const Acquisition& spectrum) {
    if (macromolecule_mhz_ && !is_within(*macromolecule_mhz_ / required(spectrum, &Acquisition::mhz), 0.9, 1.1)) {
      fail<ArgumentError>("the spectrum is at ", *spectrum.mhz, " MHz, but the macromolecules at ", *macromolecule_mhz_,
                          " MHz");
    }
    options.macromolecules = macromolecules_;
    if (!basis_) return;
    // Many bases state no echo time or sequence, and are then taken to have the spectrum's.
    const Acquisition stated =
        basis_->acquisition.completed_by({.te_ms = spectrum.te_ms, .sequence = spectrum.sequence});
    const std::scoped_lock lock(mutex_);
    auto& set = sets_[{required(stated, &Acquisition::te_ms), stated.sequence}];
    if (!set) set = basis_set({stated, basis_->linewidth_hz, basis_->metabolites, basis_->macromolecules});
    options.basis = &*set;
  }

 private:
  static Fid read_macromolecules(const std::filesystem::path& path, const Acquisition& supplied) {
    if (!lower_case(path.string()).ends_with(".basis")) return read_fid(path, supplied);
    Basis basis = read_basis(path, supplied);
    basis.acquisition.te_ms = basis.acquisition.te_ms.value_or(30);  // It has no bearing on what is taken here.
    const BasisSet set = basis_set(basis);
    if (set.macromolecules.size() == 0) fail<FileError>("the basis holds no whole macromolecule spectrum");
    return {set.macromolecules, {.mhz = basis.mhz(), .bandwidth_hz = set.grid.bandwidth_hz(basis.mhz())}};
  }

  std::optional<Basis> basis_;
  Signal macromolecules_;
  std::optional<double> macromolecule_mhz_;
  std::mutex mutex_;
  std::map<std::pair<double, std::optional<Localisation>>, std::optional<BasisSet>> sets_;
};

}  // namespace mcdrop::mrs
