#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri::tool {

/// How a scan's slices are turned for the screen, in the radiological convention: superior is up, or anterior in an
/// axial slice, and the patient's right is on the left, or anterior in a sagittal slice. Without an orientation, i runs
/// to the right and j upwards.
class View {
 public:
  explicit View(const Scan& scan)
      : across_{scan.width(), 1, scan.geometry.spacing[0]},
        down_{scan.height(), scan.width(), scan.geometry.spacing[1]} {
    const auto codes = axis_codes(scan.geometry);
    if (!codes) {
      down_.reversed = true;
      return;
    }
    across_.direction = directions.find((*codes)[0]);
    down_.direction = directions.find((*codes)[1]);
    if (across_.direction > down_.direction) std::swap(across_, down_);
    for (Axis* axis : {&across_, &down_}) {
      axis->reversed = axis->direction % 2 == 0;
      sides_ += directions.substr(axis->direction / 2 * 2, 2);
    }
  }

  Index width() const { return across_.size; }
  Index height() const { return down_.size; }
  /// Width over height, in the patient.
  double aspect() const { return across_.size * across_.spacing / (down_.size * down_.spacing); }
  /// The letters for the left, right, top and bottom edges; empty without an orientation.
  const std::string& sides() const { return sides_; }

  /// `level(i)` for each index into a plane, row by row from the top left.
  std::vector<std::uint8_t> pixels(const auto& level) const {
    std::vector<std::uint8_t> result;
    result.reserve(width() * height());
    for (Index y = 0; y < down_.size; ++y) {
      for (Index x = 0; x < across_.size; ++x) result.push_back(level(down_.offset(y) + across_.offset(x)));
    }
    return result;
  }

 private:
  /// In opposite pairs, from the most horizontal to the most vertical. The first of a pair goes left or up.
  static constexpr std::string_view directions = "RLAPSI";

  struct Axis {
    Index size, stride;
    double spacing;
    std::size_t direction = 0;  ///< The direction in which the voxel index grows, as an index into `directions`.
    bool reversed = false;

    Index offset(Index position) const { return stride * (reversed ? size - 1 - position : position); }
  };

  Axis across_, down_;
  std::string sides_;
};

}  // namespace mcdrop::mri::tool
