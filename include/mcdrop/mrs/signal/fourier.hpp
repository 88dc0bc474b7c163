#pragma once

#include <unsupported/Eigen/FFT>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Eigen's transform keeps the twiddle factors of each length that it has met.
inline Eigen::FFT<double>& fourier_plans() {
  thread_local Eigen::FFT<double> plans;
  return plans;
}

}  // namespace detail

/// X[k] = Σ x[n] exp(−2πi kn / N), for any N. Zero frequency comes first, then falling ppm.
inline Signal fft(const Signal& samples) {
  Signal spectrum(samples.size());
  detail::fourier_plans().fwd(spectrum.data(), samples.data(), samples.size());
  return spectrum;
}

inline Signal inverse_fft(const Signal& spectrum) {
  Signal samples(spectrum.size());
  detail::fourier_plans().inv(samples.data(), spectrum.data(), spectrum.size());
  return samples;
}

}  // namespace mcdrop::mrs
