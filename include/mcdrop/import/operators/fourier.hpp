#pragma once

// PyTorch's discrete Fourier transforms, one axis after another. Eigen's FFT does the work.

#include <algorithm>
#include <cmath>
#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "mcdrop/import/operators/complex.hpp"

namespace mcdrop::imported {

/// The transform of one line. The line and the result each hold all real parts, and then all imaginary parts.
template <std::floating_point Real>
struct FourierLine {
  Index length;  ///< The line is first cut to this length, or filled up with zeros.
  bool inverse;
  bool hermitian;  ///< The line holds only the frequencies from 0 up. The others are their conjugates.
  Real scale;

  void operator()(std::span<const Real> line, std::span<Real> result) const {
    thread_local Eigen::FFT<Real> transforms({}, Eigen::FFT<Real>::Unscaled);
    const Index given = std::ssize(line) / 2, wanted = std::ssize(result) / 2;
    std::vector<std::complex<Real>> from(length);
    for (Index i = 0; i < std::min(given, hermitian ? length / 2 + 1 : length); ++i) {
      from[i] = {line[i], line[given + i]};
      if (hermitian && i > 0) from[length - i] = std::conj(from[i]);
    }
    std::vector<std::complex<Real>> to = from;  // A single number is its own transform, which Eigen cannot take.
    if (length > 1)
      inverse ? transforms.inv(to.data(), from.data(), length) : transforms.fwd(to.data(), from.data(), length);
    for (Index i = 0; i < wanted; ++i) result[i] = scale * to[i].real(), result[wanted + i] = scale * to[i].imag();
  }
};

/// The op's name gives the direction, and says whether the signal is real, in which case the last axis holds only half
/// a spectrum.
template <Variable V>
Complex<V> fourier_transform(const Call<V>& call) {
  const bool inverse = call.op().starts_with("fft_i"), real = call.op().find("rfft") != std::string::npos;
  const std::vector<Index> lengths = call.made_sizes(call.has("n") ? "n" : "s");
  const std::string_view norm = call.word("norm", "backward");
  Complex<V> z = call.complex("input");
  std::vector<Index> axes = axes_of(call, z.real, "dim");
  if (!call.has("dim") && !lengths.empty() && lengths.size() < axes.size())
    axes.erase(axes.begin(), axes.end() - std::ssize(lengths));
  if (!lengths.empty() && lengths.size() != axes.size()) fail<ArgumentError>("expected a length for each axis");
  for (Index turn = 0, last = std::ssize(axes) - 1; turn <= last; ++turn) {
    // The axis with half a spectrum is transformed first in a forward transform, and last in an inverse one.
    const Index i = inverse ? turn : last - turn, axis = axes[i], size = z.real.shape()[axis];
    const bool halved = real && i == last;
    const Index length = !lengths.empty() && lengths[i] != -1 ? lengths[i] : halved && inverse ? 2 * (size - 1) : size;
    if (length < 1) fail<ShapeError>("expected a positive length, got ", length);
    const auto n = static_cast<double>(length);
    const double scale = norm == "ortho" ? 1 / std::sqrt(n) : (norm == "backward") == inverse ? 1 / n : 1;
    const Index kept = halved && !inverse ? length / 2 + 1 : length;
    const FourierLine<double> line{length, inverse, halved && inverse, scale};
    const V both = along_lines(concatenate(z.real, z.imaginary, axis), axis, {"fft", line, 2 * kept});
    z = {slice(both, axis, 0, kept), slice(both, axis, kept, 2 * kept)};
  }
  return z;
}

template <Variable V>
void add_fourier_operators(Table<V>& table) {
  const auto names =
      "fft_fft fft_ifft fft_rfft fft_irfft fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn fft_ifftn fft_rfftn "
      "fft_irfftn";
  table.add(names, "input n s dim norm", [](const Call<V>& call) -> Result<V> { return fourier_transform(call); });
  table.add_complex(names, [](const Call<V>& call, typename Table<V>::Trace trace) { return trace(call); });
}

}  // namespace mcdrop::imported
