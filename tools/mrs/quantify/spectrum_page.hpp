#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/result.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"

namespace mcdrop::mrs::tool {

/// `setting` says how the spectrum was measured and analysed. The voxel is drawn on `images`, which are a scan, the
/// three tissue maps, or none.
std::string spectrum_page(std::string_view name, const Quantification& result, std::string_view setting,
                          std::string_view water_name, const std::vector<PlacedImage>& images,
                          const std::vector<Drift>& drift);

/// What the terminal shows of a single spectrum.
std::string estimates_text(const Quantification& result);

/// The spectrum, the fit, the baseline, the residual and each metabolite's curve, as CSV.
std::string curves_table(const Quantification& result);

}  // namespace mcdrop::mrs::tool
