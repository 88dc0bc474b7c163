#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/results.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mrs/options.hpp"
#include "mrs/supplied.hpp"

namespace mcdrop::mrs::tool {

/// The basis and the macromolecules that a user may give to `quantify`.
class OwnSignals {
 public:
  /// A model brings its own of both.
  void add_options(const tools::Command command, const tools::Option& model) {
    command.option("--basis", basis_file_, "An LCModel basis (default: one simulated from the header)")
        .value_name("X.BASIS")
        .excludes(model);
    command.option("--macromolecules", macromolecule_file_, "A metabolite-nulled spectrum, or a .BASIS that holds one")
        .value_name("FILE")
        .excludes(model);
  }

  /// Fails now if a file cannot be read, and not once for each spectrum.
  void prepare(tools::ResultPaths& paths, Acquisition supplied) {
    supplied.editing.reset();  // It speaks of the spectra.
    supplied.editing_given = false;
    if (!basis_file_.empty()) {
      paths.protect(basis_file_);
      basis_ = asking_for_settings([&] { return read_basis(basis_file_, supplied); });
    }
    if (macromolecule_file_.empty()) return;
    paths.protect(macromolecule_file_);
    asking_for_settings([&] {
      naming(macromolecule_file_, [&] {
        const Fid scan = read_macromolecules(supplied);
        macromolecule_mhz_ = scan.mhz();
        macromolecules_ = measured_macromolecules(scan);
      });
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
  Fid read_macromolecules(const Acquisition& supplied) const {
    if (!lower_case(macromolecule_file_).ends_with(".basis")) return read_fid(macromolecule_file_, supplied);
    Basis basis = read_basis(macromolecule_file_, supplied);
    basis.acquisition.te_ms = basis.acquisition.te_ms.value_or(30);  // It has no bearing on what is taken here.
    const BasisSet set = basis_set(basis);
    if (set.macromolecules.size() == 0) fail<FileError>("the basis holds no whole macromolecule spectrum");
    return {set.macromolecules, {.mhz = basis.mhz(), .bandwidth_hz = set.grid.bandwidth_hz(basis.mhz())}};
  }

  std::string basis_file_, macromolecule_file_;
  std::optional<Basis> basis_;
  Signal macromolecules_;
  std::optional<double> macromolecule_mhz_;
  std::mutex mutex_;
  std::map<std::pair<double, std::optional<Localisation>>, std::optional<BasisSet>> sets_;
};

}  // namespace mcdrop::mrs::tool
