#include "mri/scans.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "mcdrop/io/hash.hpp"

namespace mcdrop::mri::tool {

namespace {

std::string stem_of(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.substr(0, name.size() - extension_of(path).value_or(Extension{}).ending.size());
}

std::string name_of_file(const std::filesystem::path& path) { return without_patient(stem_of(path)); }

bool is_half_of_pair(const std::filesystem::path& path, std::string_view half) {
  return format_of(path) == Format::nifti && extension_of(path)->ending.starts_with(half);
}

/// Decides whether a file in a folder is an input. A damaged scan counts as one, so that its reader reports the damage.
Verdict judge(const std::filesystem::path& path) try {
  constexpr Index smallest_side = 8;
  const std::optional<Format> format = format_of(path);
  if (const auto advice = conversion_advice(path); advice && !format) return {Verdict::notable, *advice};
  if (!format) return {Verdict::unknown};
  if (format == Format::dicom) return {Verdict::use};
  if (format == Format::nifti && description_of(path).starts_with(signature))
    return {Verdict::routine, "a map that mcdrop wrote"};
  const Shape shape = open_scan(path).shape;
  if (format == Format::nifti || std::min(shape[2], shape[3]) >= smallest_side) return {Verdict::use};
  return {Verdict::notable, "the array is too narrow for an image"};
} catch (const NotAScan& error) {
  return {Verdict::notable, std::string(error.what()).substr(path.native().size() + 2)};
} catch (const FileError&) {
  return {Verdict::use};
}

/// Appends suffix(source) to the names that clash within a folder, if the suffixes differ among them.
void add_suffixes(std::vector<InputScan>& sources, const auto& suffix) {
  const auto key = [](const InputScan& source) {
    return std::pair(absolute(source.path).lexically_normal().parent_path(), source.name);
  };
  std::map<std::pair<std::filesystem::path, std::string>, std::set<std::string>> suffixes;
  std::vector<std::string> own;
  for (const InputScan& source : sources) suffixes[key(source)].insert(own.emplace_back(suffix(source)));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (suffixes[key(sources[i])].size() > 1) sources[i].name += own[i];
  }
}

/// A path to the folder that ends in the folder's real name, and not in . or ..
std::filesystem::path named_folder(const std::filesystem::path& folder) {
  const std::filesystem::path plain = (folder / "").lexically_normal().parent_path();
  return plain.empty() || plain.filename().string().starts_with('.') ? canonical(folder) : plain;
}

/// A series takes the name of its folder, or of its one file if the user named that. No name holds a header's text.
std::vector<InputScan> name_series(std::vector<DicomSeries> all, const std::vector<std::string>& arguments) {
  const std::set<std::filesystem::path> named(arguments.begin(), arguments.end());
  std::vector<InputScan> scans, others;
  for (DicomSeries& series : all) {
    const std::set<std::filesystem::path> files = series.files();
    const bool alone = files.size() == 1 && named.contains(*files.begin());
    const std::filesystem::path path = alone ? *files.begin() : named_folder(series.folder());
    InputScan source{{path, alone ? name_of_file(path) : without_patient(path.filename().string())}, std::move(series)};
    (source.kind() == ImageKind::magnitude ? scans : others).push_back(std::move(source));
  }
  const auto number = [](const InputScan& source) { return text('_', source.series->number()); };
  add_suffixes(scans, number);
  for (InputScan& other : others) other.name += text(number(other), '_', name_of(other.kind()));
  std::ranges::move(others, std::back_inserter(scans));
  std::map<std::pair<std::filesystem::path, std::string>, Index> seen;
  add_suffixes(scans, [](const InputScan& source) { return text('_', checksum(source.series->uid())); });
  add_suffixes(scans, [](const InputScan& source) { return text("_e", source.series->echo); });
  add_suffixes(scans, [&](const InputScan& source) { return text("_i", ++seen[{source.path, source.name}]); });
  return scans;
}

}  // namespace

std::string description_of(const std::filesystem::path& path) try {
  return NiftiFile(path).header().descrip;
} catch (const FileError&) {
  return {};
}

ScanFile InputScan::open(std::optional<int> axis) const {
  if (series) return open_dicom(*series);
  if (std::error_code unreadable; file_size(path, unreadable) == 0) fail_on(path, "the file is empty");
  if (format_of(path) != Format::npy || !axis) return open_scan(path);
  return open_npy(path, axis == 0 ? ArrayLayout::slices_first : ArrayLayout::slices_last);
}

std::vector<InputScan> find_scans(const std::vector<std::string>& arguments, tools::Console& console) {
  Inventory found =
      take_inventory({arguments.begin(), arguments.end()}, judge, "NIfTI, Analyze, DICOM, fastMRI's .h5 or .npy");
  const std::set<std::filesystem::path> named(arguments.begin(), arguments.end());
  std::set<std::filesystem::path> headers;
  for (const std::filesystem::path& path : found.files) {
    if (is_half_of_pair(path, ".hdr")) headers.insert(path.parent_path() / stem_of(path));
  }

  std::vector<InputScan> scans;
  DicomIndex dicom;
  for (const std::filesystem::path& path : found.files) {
    const auto pass_over = [&](const char* reason) { found.passed_over[{Verdict::notable, reason}].push_back(path); };
    const bool is_voxels = is_half_of_pair(path, ".img");
    if (is_voxels && headers.contains(path.parent_path() / stem_of(path))) continue;  // The .hdr stands for the pair.
    if (is_voxels && !named.contains(path)) {
      pass_over("an .img whose .hdr file is missing");
    } else if (format_of(path) != Format::dicom) {
      scans.push_back({{path, name_of_file(path)}});
    } else {
      console.attempt([&] {
        if (!dicom.add(path)) pass_over("DICOM without an image, such as an index, a report or a spectrum");
      });
    }
  }
  tools::report(found, console);

  std::ranges::move(name_series(dicom.series(), arguments), std::back_inserter(scans));
  add_suffixes(scans, [](const InputScan& scan) -> std::string {
    return std::array{
        "", "_h5", "_npy",
        "_dicom"}[static_cast<int>(scan.series ? Format::dicom : format_of(scan.path).value_or(Format::nifti))];
  });
  for (InputScan& scan : scans) scan.own_name = scan.name;
  tools::tell_namesakes_apart(scans);
  std::set<std::string> taken;
  for (InputScan& scan : scans) {  // Such as t1.nii beside t1.nii.gz.
    const std::string wanted = scan.name;
    for (int n = 2; !taken.insert(scan.name).second; ++n) scan.name = text(wanted, '_', n);
  }
  return scans;
}

void protect(const std::vector<InputScan>& scans, tools::ResultPaths& paths) {
  for (const InputScan& scan : scans) {
    for (const std::filesystem::path& file : scan.files()) paths.protect(file);
  }
}

}  // namespace mcdrop::mri::tool
