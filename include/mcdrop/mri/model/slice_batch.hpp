#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/core/tensor.hpp"
#include "mcdrop/mri/scan/framing.hpp"

namespace mcdrop::mri {

/// The planes of a scan that are not constant within the framing.
inline std::vector<Index> varying_planes(const Scan& scan, const Framing& framing) {
  std::vector<Index> planes;
  for (Index n = 0; n < scan.planes(); ++n) {
    if (!is_constant(framing.cut(scan, n))) planes.push_back(n);
  }
  return planes;
}

/// The shape of one slice at the network's input: large enough to leave 2 x 2 voxels after `depth` poolings.
inline Shape padded_shape(const Shape& scan, Index depth) {
  const Index least = Index{2} << depth;
  return {1, 1, std::max(scan[2], least), std::max(scan[3], least)};
}

/// Some planes of a scan as a U-Net sees them, with the inverse transform for its outputs.
class SliceBatch {
 public:
  /// Frames and normalises each plane. One that is too small is padded by repeating its last row and column.
  SliceBatch(const Scan& scan, std::span<const Index> planes, Index depth, const Framing& framing)
      : planes_(planes.begin(), planes.end()),
        box_(framing.box),
        input_(padded_shape({1, 1, box_.height(), box_.width()}, depth).with_batch(std::ssize(planes))) {
    float* to = input_.data();
    for (const Index n : planes) {
      const std::vector<float> plane = framing.cut(scan, n);
      const Normalisation& normalisation = normalisations_.emplace_back(normalisation_of(plane));
      for (Index j = 0; j < input_.shape()[2]; ++j) {
        const float* row = &plane[std::min(j, box_.height() - 1) * box_.width()];
        for (Index i = 0; i < input_.shape()[3]; ++i) *to++ = normalisation.apply(row[std::min(i, box_.width() - 1)]);
      }
    }
  }

  const Tensor<float>& input() const { return input_; }

  /// Puts `values`, which have the input's shape, into the box of their planes of `scan`, in the scan's units.
  void restore_values(const Tensor<float>& values, Scan& scan) const {
    crop(values, scan, [](const Normalisation& normalisation, float z) { return normalisation.undo(z); });
  }

  /// The same for variances, which become standard deviations.
  void restore_sd(const Tensor<float>& variances, Scan& scan) const {
    crop(variances, scan,
         [](const Normalisation& normalisation, float v) { return normalisation.scale * std::sqrt(v); });
  }

 private:
  void crop(const Tensor<float>& output, Scan& scan, const auto& to_units) const {
    for (Index n = 0; n < std::ssize(planes_); ++n) {
      for (Index j = 0; j < box_.height(); ++j) {
        float* to = &scan.plane(planes_[n])[(box_.top + j) * scan.width() + box_.left];
        for (const float value : output.example(n).subspan(j * output.shape()[3], box_.width())) {
          *to++ = to_units(normalisations_[n], value);
        }
      }
    }
  }

  std::vector<Index> planes_;
  Box box_;
  std::vector<Normalisation> normalisations_;
  Tensor<float> input_;
};

}  // namespace mcdrop::mri
