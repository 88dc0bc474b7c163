#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/mri/model/training.hpp"
#include "mri/checksum.hpp"
#include "mri/scan_choice.hpp"

namespace mcdrop::mri::tool {

/// The scans of a training, with every header checked, and split for validation. Those that cannot serve are reported.
class TrainingScans {
 public:
  /// Scans of more than `memory_mib` in all, at 4 bytes a voxel, are left in their files.
  TrainingScans(const ScanChoice& choice, std::vector<InputScan> sources,
                const std::optional<std::vector<InputScan>>& given, Index memory_mib, std::uint64_t seed,
                tools::Console& console) {
    const std::vector<InputScan> validation = given.value_or(std::vector<InputScan>());
    std::set<std::filesystem::path> held_files;
    for (const tools::Input& file : files_of(validation)) held_files.insert(weakly_canonical(file.path));
    std::erase_if(sources, [&](const InputScan& source) {
      return held_files.contains(weakly_canonical(*source.files().begin()));
    });

    for (const InputScan& source : sources) open(choice, source, false, console);
    for (const InputScan& source : validation) open(choice, source, true, console);
    Index voxels = 0;
    for (const Entry& entry : entries_) voxels += entry.slices.file.shape.size();
    streams_ = voxels * Index{sizeof(float)} > memory_mib << 20;
    if (!streams_) load(console);
    if (streams_ &&
        std::ranges::any_of(sources, [&](const InputScan& source) { return source.slice_axis(choice.axis) != 2; })) {
      console.warn("along this --axis, each slice takes a read of its whole file; --memory ", (voxels >> 18) + 1,
                   " avoids that");
    }

    if (std::ranges::all_of(entries_, &Entry::held)) fail("there is no scan to train on");
    if (!given) hold_out(seed);
    if (given && std::ranges::none_of(entries_, &Entry::held)) fail("--validation gives no scan");
    warn_of_weak_validation(console);
  }

  struct Entry {
    std::string name;
    ScanSlices slices;
    bool held;           ///< Out, for validation.
    std::string sample;  ///< A checksum of the voxels if they are in memory, and otherwise of some of them.
  };

  const std::vector<Entry>& entries() const { return entries_; }
  bool streams() const { return streams_; }

  TrainingSet set() const {
    TrainingSet data;
    for (const Entry& entry : entries_) (entry.held ? data.validation : data.training).push_back(entry.slices);
    return data;
  }

  /// Changes with the scans, their order and the split, but not with where they lie.
  std::string digest() const {
    std::string all;
    for (const auto& [name, slices, held, sample] : entries_) {
      all += text(checksum(slices.file.shape, slices.file.volumes, slices.file.geometry), held, sample, ' ');
    }
    return checksum(all);
  }

 private:
  /// Of the middle slice of an HDF5 file, which is mostly k-space. Otherwise of each file's size and of some of its
  /// bytes, the last among them, where gzip has a checksum of all.
  static std::string sample_of(const InputScan& source, const ScanFile& file) {
    if (format_of(source.path) == Format::fastmri) return checksum(Scan{file.reader(0)(file.planes() / 2, 1)});
    std::set<std::filesystem::path> paths = source.files();
    if (format_of(source.path) == Format::nifti) paths = {NiftiFile(source.path).data_path()};
    const Index parts = paths.size() == 1 ? 8 : 2, length = 2048;
    std::string all;
    for (const std::filesystem::path& path : paths) {
      const auto size = static_cast<Index>(file_size(path));
      all += text(size);
      for (Index part = 1; part <= parts; ++part)
        all += read_part(path, std::max<Index>(size * part / parts - length, 0), length);
    }
    return checksum(all);
  }

  void open(const ScanChoice& choice, const InputScan& source, bool held, tools::Console& console) {
    console.attempt([&] {
      const ScanFile file = choice.open(source, console);
      entries_.push_back(
          {source.name, streamed(slices_along(source.slice_axis(choice.axis), file)), held, sample_of(source, file)});
    });
  }

  void load(tools::Console& console) {
    for (Entry& entry : std::exchange(entries_, {})) {
      console.attempt([&] {
        const ScanFile file = entry.slices.file;
        const auto scan = std::make_shared<const Scan>(read_whole(file, console));
        entry.slices = in_memory(scan, file);
        entry.sample = checksum(*scan);
        if (entry.slices.planes.empty()) fail_on(file.path, "every slice is constant");
        entries_.push_back(std::move(entry));
      });
    }
  }

  void hold_out(std::uint64_t seed) {
    std::vector<std::string> patients(entries_.size());
    std::ranges::transform(entries_, patients.begin(), [](const Entry& entry) { return entry.slices.file.patient; });
    const std::vector<bool> held = held_out(patients, seed);
    for (std::size_t i = 0; i < held.size(); ++i) entries_[i].held = held[i];
  }

  void warn_of_weak_validation(const tools::Console& console) const {
    if (std::ranges::none_of(entries_, &Entry::held)) {
      console.warn("there is no validation: it takes a second scan. Training on every slice of this one.");
    }
    std::set<std::string> patients, samples;
    for (const Entry& entry : entries_) {
      if (entry.held) continue;
      samples.insert(entry.sample);
      if (!entry.slices.file.patient.empty()) patients.insert(entry.slices.file.patient);
    }
    for (const Entry& entry : entries_) {
      const bool copied = samples.contains(entry.sample);
      if (!entry.held || !(copied || patients.contains(entry.slices.file.patient))) continue;
      return console.warn(entry.name, " is held out, but ", copied ? "a copy of it" : "another scan of its patient",
                          " is trained on, which flatters the validation");
    }
  }

  std::vector<Entry> entries_;
  bool streams_ = false;
};

}  // namespace mcdrop::mri::tool
