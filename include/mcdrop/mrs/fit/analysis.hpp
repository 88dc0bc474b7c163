#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/mrs/fit/fit_model.hpp"

namespace mcdrop::mrs {

/// Fits a spectrum that was measured at `mhz`.
Analysis analyse(const std::shared_ptr<const FitModel>& model, const Preprocessed& data, double mhz);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/fit/analysis_impl.hpp"
#endif
