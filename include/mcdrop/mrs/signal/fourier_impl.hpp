#pragma once

#include <unsupported/Eigen/FFT>

#include "mcdrop/mrs/signal/fourier.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Eigen's transform keeps the twiddle factors of each length that it has met.
inline Eigen::FFT<double>& fourier_plans() {
  thread_local Eigen::FFT<double> plans;
  return plans;
}

}  // namespace detail

MCDROP_DEFINITION Signal fft(const Signal& samples) {
  Signal spectrum(samples.size());
  detail::fourier_plans().fwd(spectrum.data(), samples.data(), samples.size());
  return spectrum;
}

MCDROP_DEFINITION Signal inverse_fft(const Signal& spectrum) {
  Signal samples(spectrum.size());
  detail::fourier_plans().inv(samples.data(), spectrum.data(), spectrum.size());
  return samples;
}

}  // namespace mcdrop::mrs
