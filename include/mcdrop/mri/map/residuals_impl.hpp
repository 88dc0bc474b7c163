#pragma once

#include <algorithm>
#include <complex>
#include <unsupported/Eigen/FFT>

#include "mcdrop/mri/map/residuals.hpp"

namespace mcdrop::mri {

MCDROP_DEFINITION double spectral_peak(std::span<const float> picture, Index width) {
  using Complex = std::complex<double>;
  // Zeros pad each side to a length without a large prime factor, which the transform would be slow on.
  const Index height = std::ssize(picture) / width, columns = round_up(width, 32), rows = round_up(height, 32);
  Eigen::FFT<double> fft;
  std::vector<Complex> line(std::max(columns, rows)), spectrum(line.size()), half((columns / 2 + 1) * rows);
  for (Index j = 0; j < height; ++j) {
    std::ranges::copy(picture.subspan(j * width, width), line.begin());
    fft.fwd(spectrum.data(), line.data(), columns);
    for (Index u = 0; u <= columns / 2; ++u) half[u * rows + j] = spectrum[u];
  }
  double peak = 0, sum = 0, count = 0;
  for (Index u = 0; u <= columns / 2; ++u) {
    fft.fwd(spectrum.data(), &half[u * rows], rows);
    for (Index v = 0; v < rows; ++v) {
      const double across = static_cast<double>(u) / columns, down = static_cast<double>(std::min(v, rows - v)) / rows;
      if (across * across + down * down <= 0.05 * 0.05) continue;
      peak = std::max(peak, std::norm(spectrum[v]));
      sum += std::norm(spectrum[v]);
      ++count;
    }
  }
  return sum > 0 ? std::sqrt(peak * count / sum) : 0;
}

}  // namespace mcdrop::mri
