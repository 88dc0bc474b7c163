#include "mrs/quantify/spectrum_page.hpp"

#include <string>
#include <string_view>

#include "common/pages/html.hpp"
#include "common/results/csv.hpp"
#include "embedded/mrs/page.css.hpp"
#include "embedded/mrs/quantify/spectrum.html.hpp"
#include "mcdrop/mrs/quantify/columns.hpp"
#include "mrs/quantify/spectrum_figures.hpp"
#include "mrs/quantify/voxel_figure.hpp"

namespace mcdrop::mrs::tool {

using tools::TextTable;

static TextTable numbers_table(const Quantification& result) {
  const auto number = [](double value, int digits) { return std::isnan(value) ? "" : tools::decimals(value, digits); };
  const int digits = result.millimolar ? 2 : 3;
  const bool ratios = result.millimolar && result.reference == "tCr", network = !result.model.empty();
  TextTable table;
  const auto add = [&](std::vector<std::string> cells) {
    if (!network) cells.resize(5);
    if (!ratios) cells.erase(cells.begin() + 3);
    table.rows.push_back(std::move(cells));
  };
  add({"Metabolite", unit_of(result), "95 % interval", "/tCr", "Flag", "Network", "%uncertainty"});
  for (const Estimate& estimate : result.estimates) {
    const int own = estimate.concentration < 100 ? digits : 0;
    add({estimate.name, number(estimate.concentration, own),
         text(number(estimate.low95, own), " to ", number(estimate.high95, own)), number(estimate.ratio_tcr, 3),
         std::string(name_of(estimate.flag)), number(estimate.network, digits),
         number(estimate.uncertainty_percent, 1)});
  }
  return table;
}

std::string estimates_text(const Quantification& result) {
  return result.misfit.empty() ? numbers_table(result).plain() : "No result: the spectrum is flagged as a misfit.\n";
}

std::string curves_table(const Quantification& result) {
  const Curves& curves = result.curves;
  std::string table = "ppm,spectrum,fit,baseline,residual";
  for (Index k = 0; k < curves.shares.cols(); ++k) table += ',' + tools::csv_field(result.estimates[k].name);
  const Curves::Difference& edited = curves.difference;
  if (edited.fit.size() > 0) table += ",difference,difference_fit,difference_baseline,difference_GABA+";
  for (Index i = 0; i < curves.ppm.size(); ++i) {
    table += text('\n', curves.ppm[i], ',', curves.spectrum[i], ',', curves.fit[i], ',', curves.background[i], ',',
                  curves.residual[i]);
    for (const double share : curves.shares.row(i)) table += text(',', share);
    if (edited.fit.size() > 0)
      table += text(',', edited.spectrum[i], ',', edited.fit[i], ',', edited.background[i], ',', edited.gaba_plus[i]);
  }
  return table + '\n';
}

static TextTable prior_free_table(const Quantification& result) {
  const int digits = result.millimolar ? 2 : 3;
  TextTable table{{{"Metabolite", "Prior-free", "Cramér–Rao", "Shrinkage"}}};
  for (const Estimate& estimate : result.estimates) {
    table.rows.push_back({estimate.name, tools::decimals(estimate.prior_free, digits),
                          "± " + tools::decimals(estimate.crlb, digits),
                          tools::decimals(100 * estimate.shrinkage, 0) + " %"});
  }
  return table;
}

static std::string describe_scaling(const Quantification& result, std::string_view water_name) {
  const WaterScaling& scaling = result.scaling;
  const auto percent = [](double share) { return tools::decimals(100 * share, 0) + " %"; };
  const std::string relaxation =
      scaling.metabolite_attenuation ? text("Relaxation is taken to leave ", percent(*scaling.metabolite_attenuation),
                                            " of each metabolite's signal.")
      : scaling.relaxation == Relaxation::literature ? "Each metabolite is corrected for its published T1 and T2."
      : scaling.relaxation == Relaxation::t2 ? "Each metabolite is corrected for its published T2, but not for T1."
                                             : "The metabolites are not corrected for relaxation.";
  if (!result.millimolar) return "With no water scan, concentrations are ratios. " + relaxation;
  const auto& tissue = scaling.tissue;
  return text("mM assume that the water scan, ", water_name, ", sees ", tools::decimals(*result.visible_water_mm, 0),
              " mM of water, ",
              tissue ? text("in ", percent(tissue->grey), " grey matter, ", percent(tissue->white),
                            " white matter and ", percent(tissue->csf), " CSF")
                     : "with no tissue correction",
              ". ", relaxation);
}

/// Tissue maps are blended to look like a T1-weighted scan.
static std::string anatomy_figure(const Quantification& result, const std::vector<PlacedImage>& images) {
  if (images.empty()) return "";
  return voxel_figure(*result.acquisition.voxel, [&](const Eigen::Vector3d& point) {
    const auto at = [&](int k) { return images[k].at(point).value_or(0); };
    return images.size() == 1 ? at(0) : 0.6F * at(0) + at(1) + 0.2F * at(2);
  });
}

std::string spectrum_page(std::string_view name, const Quantification& result, std::string_view setting,
                          std::string_view water_name, const std::vector<PlacedImage>& images,
                          const std::vector<Drift>& drift) {
  std::string notes, flagged;
  for (const std::string& note : result.notes) {
    const bool misfit = !result.misfit.empty() && note.ends_with(result.misfit);
    notes += text("<p class=\"warning", misfit ? " misfit" : "", "\">", tools::escape(note), "</p>\n");
  }

  for (const Estimate& estimate : result.estimates) {
    if (estimate.flag == Flag::prior) flagged += text(flagged.empty() ? "" : ", ", estimate.name);
  }
  using tools::decimals, tools::escape;
  const Quality& quality = result.quality;
  const std::string body = tools::fill(
      embedded::mrs_quantify_spectrum_html,
      {{"setting", escape(setting)},
       {"scaling", escape(describe_scaling(result, water_name))},
       {"voxel_figure", anatomy_figure(result, images)},
       {"water", result.estimates.front().flag == Flag::water ? "yes" : ""},
       {"notes", notes},
       {"misfit", result.misfit},
       {"flagged", escape(flagged)},
       {"estimator", text(name_of(result.estimator))},
       {"snr", decimals(quality.snr, 0)},
       {"linewidth", decimals(quality.linewidth_hz, 1)},
       {"residual", decimals(quality.residual, 2)},
       {"shift", decimals(quality.shift_ppm, 3)},
       {"phase", decimals(quality.phase_degrees, 0)},
       {"numbers", numbers_table(result).html()},
       {"prior_free", prior_free_table(result).html()},
       {"difference_figure", result.curves.difference.fit.size() > 0 ? difference_figure(result.curves) : ""},
       {"drift_figure", drift.size() > 2 ? drift_figure(drift) : ""},
       {"fit_figure", fit_figure(result.curves)},
       {"prediction_figure", result.model.empty() ? "" : prediction_figure(result.curves)},
       {"shares_figure", shares_figure(result)}});
  return tools::render({.title = name, .body = body, .style = embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
