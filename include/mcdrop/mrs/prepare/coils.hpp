#pragma once

#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

/// The weights Ψ⁻¹s / (sᴴΨ⁻¹s), which give the highest SNR (Rodgers and Robson 2010). Ψ is the covariance of the noise
/// in `spectrum`, and s, of length 1, the coils' sensitivities: the strongest component early in `reference`.
Signal coil_weights(const Recording& spectrum, const Recording& reference);

/// The weighted sum of the coils, wᴴx, with a column for each transient.
Eigen::MatrixXcd combine_coils(const Recording& recording, const Signal& weights);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/prepare/coils_impl.hpp"
#endif
