#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs {

/// A number or a word. What is not known, or does not apply, is NaN or empty.
using Cell = std::variant<double, std::string>;
using Columns = std::vector<std::pair<std::string, Cell>>;

inline std::string unit_of(const Quantification& result) { return result.millimolar ? "mM" : '/' + result.reference; }

/// The name of the tissue correction, as results.csv gives it.
constexpr std::string_view correction_name(bool with_tissue) { return with_tissue ? "tissue" : "white-matter"; }

/// One estimate's row of results.csv, but for the columns that name its files and its subject.
inline Columns columns_of(const Quantification& result, const Estimate& estimate) {
  const auto known = [](std::optional<double> value) { return value.value_or(NAN); };
  const Acquisition& scan = result.acquisition;
  const TissueFractions tissue = result.scaling.tissue.value_or(TissueFractions{NAN, NAN, NAN});
  const auto edge = [&](int k) { return std::round(10 * scan.voxel->size_mm()[k]) / 10; };
  return {{"metabolite", estimate.name},
          {"concentration", estimate.concentration},
          {"unit", unit_of(result)},
          {"correction", std::string(result.millimolar ? correction_name(result.scaling.tissue.has_value()) : "")},
          {"low95", estimate.low95},
          {"high95", estimate.high95},
          {"ratio_tcr", estimate.ratio_tcr},
          {"uncertainty_percent", estimate.uncertainty_percent},
          {"snr", result.quality.snr},
          {"linewidth_hz", result.quality.linewidth_hz},
          {"model", result.model},
          {"flag", std::string(name_of(estimate.flag))},
          {"residual", result.quality.residual},
          {"ratio_low95", estimate.ratio_low95},
          {"ratio_high95", estimate.ratio_high95},
          {"prior_free", estimate.prior_free},
          {"crlb", estimate.crlb},
          {"prior_free_ratio_tcr", estimate.prior_free_ratio_tcr},
          {"shrinkage", estimate.shrinkage},
          {"estimator", std::string(name_of(result.estimator))},
          {"sequence", std::string(scan.sequence ? name_of(*scan.sequence) : "unknown")},
          {"te_ms", known(scan.te_ms)},
          {"tr_ms", known(scan.tr_ms)},
          {"voxel_mm", scan.voxel ? text(edge(0), 'x', edge(1), 'x', edge(2)) : ""},
          {"voxel_ml", scan.voxel ? std::round(1000 * scan.voxel->volume_ml()) / 1000 : NAN},
          {"averages", known(scan.averages)},
          {"water_linewidth_hz", known(result.water_linewidth_hz)},
          {"gm", tissue.grey},
          {"wm", tissue.white},
          {"csf", tissue.csf},
          {"relaxation", std::string(name_of(result.scaling.relaxation.value_or(Relaxation::none)))},
          {"visible_water_mm", known(result.visible_water_mm)},
          {"metabolite_attenuation", estimate.attenuation},
          {"eddy_correction", result.eddy_correction ? "water"
                              : scan.eddy_corrected  ? "before"
                                                     : "none"},
          {"ratio_crlb", estimate.ratio_crlb},
          {"network", estimate.network},
          {"basis", result.basis},
          {"editing", std::string(editing_names[static_cast<int>(scan.editing.value_or(Editing::none))])}};
}

}  // namespace mcdrop::mrs
