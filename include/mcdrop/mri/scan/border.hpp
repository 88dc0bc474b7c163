#pragma once

// The constant border that padding, skull stripping or a scanner's masking of air leaves round a scan.

#include <algorithm>

#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

/// Columns left, ..., right - 1 of rows top, ..., bottom - 1.
struct Box {
  Index left = 0, right = 0, top = 0, bottom = 0;

  Index width() const { return right - left; }
  Index height() const { return bottom - top; }
  bool operator==(const Box&) const = default;
};

inline Box whole_plane(const Shape& scan) { return {0, scan[3], 0, scan[2]}; }

/// Finds the smallest box that holds everything inside the constant border, over all the planes that are added.
class BorderFinder {
 public:
  explicit BorderFinder(const Shape& scan) : whole_(whole_plane(scan)), held_{scan[3], 0, scan[2], 0} {}

  void add(const Tensor<float>& planes) {
    for (Index n = 0; n < planes.shape().batch() && !is_settled(); ++n) {
      const Box own = peel(planes.example(n).data());
      if (std::min(own.width(), own.height()) <= shortest_line) continue;
      held_ = {std::min(held_.left, own.left), std::max(held_.right, own.right), std::min(held_.top, own.top),
               std::max(held_.bottom, own.bottom)};
    }
  }

  /// Whether there is no border, so that further planes can change nothing.
  bool is_settled() const { return held_ == whole_; }

  /// The box, or the whole plane if the box would be under `least_side` voxels wide or high.
  Box box() const { return std::min(held_.width(), held_.height()) < least_side ? whole_ : held_; }

 private:
  static constexpr Index shortest_line = 3, least_side = 8;

  /// Takes constant lines off each side, as long as they have the value of its outermost. A line may have one stray
  /// voxel.
  Box peel(const float* plane) const {
    Box box = whole_;
    const Index row = whole_.width();
    const auto flat_lines = [&](Index first, Index along, Index length, Index inwards, Index lines) {
      if (length <= shortest_line) return Index{0};
      const float* corner = plane + first;
      const float value = corner[0] == corner[along] ? corner[0] : corner[2 * along];
      Index line = 0;
      for (; line < lines - shortest_line; ++line) {
        Index strays = 0;
        for (Index i = 0; i < length; ++i) strays += corner[line * inwards + i * along] != value ? 1 : 0;
        if (strays > 1) break;
      }
      return line;
    };
    for (int round = 0; round < 2; ++round) {  // Padding may lie round a border of another value.
      box.top += flat_lines(box.top * row + box.left, 1, box.width(), row, box.height());
      box.bottom -= flat_lines((box.bottom - 1) * row + box.left, 1, box.width(), -row, box.height());
      box.left += flat_lines(box.top * row + box.left, row, box.height(), 1, box.width());
      box.right -= flat_lines(box.top * row + box.right - 1, row, box.height(), -1, box.width());
    }
    return box;
  }

  Box whole_, held_;
};

inline Box inside_border(const Scan& scan) {
  BorderFinder finder(scan.voxels.shape());
  finder.add(scan.voxels);
  return finder.box();
}

}  // namespace mcdrop::mri
