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

#include "common/progress.hpp"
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
    for (const InputScan& source : validation) {
      for (const std::filesystem::path& file : source.files()) held_files.insert(weakly_canonical(file));
    }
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
    bool held;           ///< Whether it is held out for validation.
    std::string sample;  ///< A checksum of the voxels if they are in memory, and otherwise of some of them.
    std::set<std::filesystem::path> files;  ///< Those that hold the voxels.
  };

  const std::vector<Entry>& entries() const { return entries_; }
  bool streams() const { return streams_; }

  TrainingSet set() const {
    TrainingSet data;
    for (const Entry& entry : entries_) (entry.held ? data.validation : data.training).push_back(entry.slices);
    return data;
  }

  /// A quick checksum that changes with the scans, their order and the split, but not with where they lie. Of streamed
  /// scans it sees only a sample.
  std::string digest() const {
    std::string all;
    for (const auto& [name, slices, held, sample, files] : entries_) {
      all += text(checksum(slices.file.shape, slices.file.volumes, slices.file.geometry), held, sample, ' ');
    }
    return checksum(all);
  }

  /// A checksum that sees every voxel of streamed scans. The team shares the reading.
  std::string whole_digest(const Team& team, const tools::Console& console) const {
    tools::ProgressBar bar(console, "checking the data");
    std::string own;
    for (Index i = team.rank(); i < std::ssize(entries_); i += team.size()) {
      own += whole_checksum(entries_[i]);
      if (i + team.size() < std::ssize(entries_)) bar.update(i + 1, std::ssize(entries_));
    }
    std::string all;
    for (const std::string& part : team.gather(own)) all += part;
    return mcdrop::digest(all);
  }

 private:
  /// An HDF5 file is mostly k-space, so only its image is read. Other files are read as they are stored.
  static std::string whole_checksum(const Entry& entry) try {
    const ScanFile& file = entry.slices.file;
    if (format_of(file.path) == Format::fastmri) return checksum(Scan{file.reader(0)(0, file.planes())});
    constexpr Index block = 1 << 20;
    std::string all;
    for (const std::filesystem::path& path : entry.files) {
      for (Index at = 0; std::cmp_less(at, file_size(path)); at += block) all += checksum(read_part(path, at, block));
    }
    return checksum(all);
  } catch (const FileError&) {
    return "damaged";  // The first epoch reports it.
  }

  static std::set<std::filesystem::path> voxel_files(const InputScan& source) {
    return format_of(source.path) == Format::nifti ? std::set{NiftiFile(source.path).data_path()} : source.files();
  }

  /// The checksum of the middle slice of an HDF5 file. For other files it is that of their sizes and of some of their
  /// bytes. Checkpoints store it, so it must not change.
  static std::string sample_of(const InputScan& source, const ScanFile& file) {
    if (format_of(source.path) == Format::fastmri) return checksum(Scan{file.reader(0)(file.planes() / 2, 1)});
    const std::set<std::filesystem::path> paths = voxel_files(source);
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
      entries_.push_back({source.name, streamed(slices_along(source.slice_axis(choice.axis), file)), held,
                          sample_of(source, file), voxel_files(source)});
    });
  }

  void load(tools::Console& console) {
    for (Entry& entry : std::exchange(entries_, {})) {
      console.attempt([&] {
        const ScanFile file = entry.slices.file;
        const auto scan = std::make_shared<const Scan>(naming(file.path, [&] { return read_whole(file, console); }));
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
