#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// X[k] = Σ x[n] exp(−2πi kn / N), for any N. Zero frequency comes first, then falling ppm.
Signal fft(const Signal& samples);

Signal inverse_fft(const Signal& spectrum);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/signal/fourier_impl.hpp"
#endif
