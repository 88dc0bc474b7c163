#pragma once

#include <memory>
#include <tuple>
#include <utility>

#include "mcdrop/mri/formats/dicom.hpp"
#include "mcdrop/mri/formats/dicom_stack.hpp"

namespace mcdrop::mri {

namespace detail {

using DicomSlices = std::vector<DicomSlice>;
using DicomFolders = std::map<std::filesystem::path, DicomSlices>;

/// A key that is the same for a slice and for a copy of it.
inline auto copy_key(const DicomSlice& slice) {
  const Eigen::Vector3d at = slice.pose ? slice.pose->corner : Eigen::Vector3d::Zero();
  return std::tuple(slice.kind, slice.type, slice.echo_ms, slice.echo_number, slice.time, slice.frame, at[0], at[1],
                    at[2]);
}
using CopyKey = decltype(copy_key({}));

/// Joins a series that is spread over several folders. If slices repeat between folders, each folder is kept apart, as
/// a copy or another version.
inline std::vector<DicomSlices> join_folders(const DicomFolders& folders) {
  std::vector<DicomSlices> apart;
  DicomSlices joined;
  std::map<CopyKey, const std::filesystem::path*> folder_of;
  bool repeats = false;
  for (const auto& [folder, slices] : folders) {
    apart.push_back(slices);
    for (const DicomSlice& slice : slices) {
      joined.push_back(slice);
      repeats |= folder_of.emplace(copy_key(slice), &folder).first->second != &folder;
    }
  }
  return repeats ? apart : std::vector<DicomSlices>{joined};
}

/// Some scanners, such as Canon's, give each slice a series UID of its own. So series that each lie in one plane are
/// joined, where they share a folder, a study, a series number and a description.
inline std::vector<DicomFolders> join_single_slices(const std::map<std::string, DicomFolders>& by_uid) {
  std::vector<DicomFolders> series;
  std::map<std::string, std::size_t> joined;
  for (const auto& [uid, folders] : by_uid) {
    const auto& [folder, slices] = *folders.begin();
    const DicomSlice& first = slices[0];
    const bool single = folders.size() == 1 && !first.image->study.empty() &&
                        std::ranges::all_of(slices, [&first](const DicomSlice& slice) {
                          return slice.pose && slice.pose->corner == first.pose->corner;
                        });
    const std::string key =
        text(folder, first.image->study, '\\', first.image->series_number, '\\', first.image->description);
    const std::size_t place = single ? joined.emplace(key, series.size()).first->second : series.size();
    if (place == series.size()) {
      series.push_back(folders);
    } else {
      std::ranges::copy(slices, std::back_inserter(series[place][folder]));
    }
  }
  return series;
}

inline bool same_stack(const DicomSlice& a, const DicomSlice& b) {
  const auto key = [](const DicomSlice& s) {
    return std::tuple(s.kind, s.type, s.echo_ms, s.echo_number, s.width, s.height, s.pose.has_value());
  };
  constexpr double tolerance = 1e-3;
  return key(a) == key(b) && std::hypot(a.spacing[0] - b.spacing[0], a.spacing[1] - b.spacing[1]) < tolerance &&
         (!a.pose || (a.pose->across - b.pose->across).norm() + (a.pose->down - b.pose->down).norm() < tolerance);
}

/// Sorts slices into stacks of one kind, size and orientation. A file that is there twice counts once.
inline std::vector<DicomSeries> stacks_of(const DicomSlices& slices) {
  std::vector<DicomSeries> stacks;
  std::set<std::tuple<std::size_t, std::string, CopyKey>> seen;
  for (const DicomSlice& slice : slices) {
    const auto fits = [&](const DicomSeries& stack) { return same_stack(stack.slices[0], slice); };
    const std::size_t index = std::ranges::find_if(stacks, fits) - stacks.begin();
    if (index == stacks.size()) stacks.push_back({{}, slice.kind});
    const bool is_new = seen.emplace(index, slice.image->instance, copy_key(slice)).second;
    if (is_new || slice.image->instance.empty()) stacks[index].slices.push_back(slice);
  }
  return stacks;
}

/// A few slices at a wide angle to others of their series are a localiser, whatever they are called.
inline bool crosses_another(const DicomSeries& stack, const std::vector<DicomSeries>& series) {
  const auto& pose = stack.slices[0].pose;
  return pose && stack.slices.size() < 10 && std::ranges::any_of(series, [&](const DicomSeries& other) {
           return other.slices[0].pose && std::abs(other.slices[0].pose->normal.dot(pose->normal)) < 0.5 &&
                  (other.slices.size() > 1 || stack.slices.size() == 1);
         });
}

inline void classify(std::vector<DicomSeries>& series) {
  const auto echo_of = [](const DicomSeries& s) { return std::pair(s.slices[0].echo_ms, s.slices[0].echo_number); };
  std::map<ImageKind, std::set<std::pair<double, double>>> echoes;
  for (DicomSeries& stack : series) {
    if (stack.kind == ImageKind::magnitude && crosses_another(stack, series)) stack.kind = ImageKind::localiser;
    echoes[stack.kind].insert(echo_of(stack));
  }
  for (DicomSeries& stack : series) {
    const auto& all = echoes[stack.kind];
    if (all.size() > 1) stack.echo = 1 + std::distance(all.begin(), all.find(echo_of(stack)));
  }
}

}  // namespace detail

MCDROP_DEFINITION bool DicomIndex::add(const std::filesystem::path& path) {
  const detail::DicomSlices slices = detail::slices_in(path);
  for (const detail::DicomSlice& slice : slices) series_[slice.image->series][path.parent_path()].push_back(slice);
  return !slices.empty();
}

MCDROP_DEFINITION std::vector<DicomSeries> DicomIndex::series() const {
  std::vector<DicomSeries> all;
  for (const detail::DicomFolders& folders : detail::join_single_slices(series_)) {
    for (const detail::DicomSlices& slices : detail::join_folders(folders)) {
      std::vector<DicomSeries> stacks = detail::stacks_of(slices);
      detail::classify(stacks);
      std::ranges::move(stacks, std::back_inserter(all));
    }
  }
  std::ranges::stable_sort(all, {}, [](const DicomSeries& s) {
    const auto first = std::ranges::min(s.slices, {}, &detail::DicomSlice::instance_number);
    return std::tuple(s.number(), s.kind, s.echo, first.type, first.instance_number);
  });
  return all;
}

MCDROP_DEFINITION ScanFile open_dicom(const DicomSeries& series) {
  const std::set<std::filesystem::path> files = series.files();
  const std::filesystem::path path = files.size() == 1 ? *files.begin() : series.folder();
  const auto stack =
      std::make_shared<const detail::DicomStack>(series.slices, text(path.string(), ": series ", series.number()));
  ScanFile file{path, checked_shape(path, stack->extents()), stack->extents()[3], stack->geometry(),
                series.slices[0].image->patient};
  if (file.geometry.placement().code == 0)
    file.notes.emplace_back("it does not say where its slices lie, so its maps claim no orientation");
  file.reader = [stack](Index /*bookmarks*/) -> PlaneReader {
    return [stack](Index first, Index count) { return stack->read(first, count); };
  };
  return file;
}

}  // namespace mcdrop::mri
