#pragma once

// The slices of many scans, read one at a time in any order.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/mri/model/slice_batch.hpp"
#include "mcdrop/mri/scan/scan.hpp"

namespace mcdrop::mri {

/// A scan, and those of its planes that are to be used.
struct ScanSlices {
  ScanFile file;
  std::vector<Index> planes;
};

/// Every plane of a file, none of which is read yet.
inline ScanSlices streamed(ScanFile file) {
  std::vector<Index> planes(file.planes());
  std::iota(planes.begin(), planes.end(), 0);
  return {std::move(file), std::move(planes)};
}

/// The non-constant planes of a scan that is in memory. `file` says where it came from.
inline ScanSlices in_memory(const std::shared_ptr<const Scan>& scan, ScanFile file = {}) {
  validate(*scan);
  file.shape = scan->voxels.shape();
  file.volumes = scan->volumes;
  file.reader = [scan](Index /*bookmarks*/) -> PlaneReader {
    return [scan](Index first, Index count) { return some_planes(scan->voxels, first, count); };
  };
  return {std::move(file), varying_planes(*scan, {whole_plane(scan->voxels.shape())})};
}

/// Damage, or voxels that are not finite, met while reading. Each is reported once for a file, which the message names.
struct ReadProblem {
  std::string message;
  bool is_error;
};

/// Gives the slices of many scans by number, in bounded memory and with no file kept open. It is not thread-safe.
class SliceStream {
 public:
  /// Damage goes to `report`, or is thrown if `report` is empty. To cut off constant borders, it reads each scan that
  /// has one to its end.
  SliceStream(std::vector<ScanSlices> scans, Index depth, std::uint64_t seed,
              std::function<void(const ReadProblem&)> report, bool cut_borders = true)
      : scans_(std::move(scans)), depth_(depth), random_(seed), report_(std::move(report)) {
    Index voxels = 0;
    for (const ScanSlices& scan : scans_) voxels += scan.file.shape.size();
    for (std::size_t s = 0; s < scans_.size(); ++s) {
      const ScanFile& file = scans_[s].file;
      states_.push_back({file.reader(std::min(file.planes() - 1, max_bookmarks * file.shape.size() / voxels))});
      states_[s].box = cut_borders ? find_box(file, states_[s].read) : whole_plane(file.shape);
      for (const Index plane : scans_[s].planes) {
        alike_[size_of(s)].push_back(size());
        slices_.push_back({s, plane});
      }
    }
  }

  Index size() const { return std::ssize(slices_); }
  Shape shape(Index i) const {
    const auto [height, width] = size_of(slices_[i].scan);
    return padded_shape({1, 1, height, width}, depth_);
  }

  /// Slice i as the network sees it. A constant or damaged slice is replaced by one of the same size from another scan,
  /// or failing that by any other, cut to size. The replacement depends only on the seed and i.
  Tensor<float> operator()(Index i) {
    const Slice own = slices_[i];
    const std::vector<Index>& alike = alike_.at(size_of(own.scan));
    Random random = random_.fork(i);
    std::optional<Scan> slice = read(own);
    for (Index tries = 0; !slice && tries < tries_alike; ++tries) {
      const Slice other = slices_[alike[random.below(std::ssize(alike))]];
      if (other.scan != own.scan) slice = read(other);
    }
    for (Index tries = 0; !slice && tries < tries_any; ++tries) slice = read(slices_[random.below(size())]);
    if (!slice)
      fail<FileError>(scans_[own.scan].file.path.string(),
                      ": no slice can be found that is neither damaged nor constant");
    const auto [height, width] = size_of(own.scan);
    const Scan fitted = centred_in({1, 1, height, width}, *slice);
    return SliceBatch(fitted, std::array<Index, 1>{0}, depth_, {whole_plane(fitted.voxels.shape())}).input();
  }

 private:
  static constexpr Index max_bookmarks = 4096, tries_alike = 32, tries_any = 256;

  struct Slice {
    std::size_t scan;
    Index plane;
  };

  struct State {
    PlaneReader read;
    Box box{};
    std::set<Index> constant{};
    std::set<bool> reported{};  ///< The values of `ReadProblem::is_error` that have been reported.
  };

  std::pair<Index, Index> size_of(std::size_t scan) const {
    return {states_[scan].box.height(), states_[scan].box.width()};
  }

  /// Finds the box inside a scan's constant border. Most scans have no border, which their first plane shows. Read
  /// errors are ignored here, and reported when the training meets them.
  static Box find_box(const ScanFile& file, const PlaneReader& read) try {
    BorderFinder finder(file.shape);
    const Index most = divide_up(Index{1} << 22, file.shape.example_size());
    for (Index first = 0, count = 1; first < file.planes() && !finder.is_settled();
         first += count, count = std::min(most, file.planes() - first)) {
      Tensor<float> planes = read(first, count);
      zero_missing(planes.values());
      finder.add(planes);
    }
    return finder.box();
  } catch (const FileError&) {
    return whole_plane(file.shape);
  }

  /// The slice, cropped or padded with its edges to the size of a plane of `shape`.
  static Scan centred_in(const Shape& shape, const Scan& slice) {
    Scan fitted{Tensor<float>(shape.with_batch(1))};
    const auto from = [](Index at, Index size, Index old) {
      return std::clamp<Index>(at + (old - size) / 2, 0, old - 1);
    };
    for (Index j = 0; j < shape[2]; ++j) {
      const float* row = slice.voxels.data() + from(j, shape[2], slice.height()) * slice.width();
      for (Index i = 0; i < shape[3]; ++i) fitted.voxels[j * shape[3] + i] = row[from(i, shape[3], slice.width())];
    }
    return fitted;
  }

  std::optional<Scan> read(Slice slice) {
    const ScanFile& file = scans_[slice.scan].file;
    State& state = states_[slice.scan];
    try {
      Scan one{state.read(slice.plane, 1)};
      if (zero_missing(one.plane(0)) > 0) {
        tell(state, {file.path.string() + ": some voxels are not finite, and are taken as 0", false});
      }
      const std::vector<float> inside = Framing{state.box}.cut(one, 0);
      if (!is_constant(inside)) return Scan{Tensor<float>({1, 1, state.box.height(), state.box.width()}, inside)};
      state.constant.insert(slice.plane);
      if (std::ssize(state.constant) == file.planes()) fail_on(file.path, "every slice is constant");
    } catch (const FileError& error) {
      if (!report_) throw;
      tell(state, {error.what(), true});
    }
    return std::nullopt;
  }

  void tell(State& state, const ReadProblem& problem) const {
    if (report_ && state.reported.insert(problem.is_error).second) report_(problem);
  }

  std::vector<ScanSlices> scans_;
  Index depth_;
  Random random_;
  std::function<void(const ReadProblem&)> report_;
  std::vector<State> states_;
  std::vector<Slice> slices_;
  std::map<std::pair<Index, Index>, std::vector<Index>> alike_;
};

}  // namespace mcdrop::mri
