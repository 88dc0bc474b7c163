#pragma once

// The HDF5 files of fastMRI (Zbontar et al. 2018), single- and multi-coil. They give a voxel size but no orientation.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/io/byte_file.hpp"
#include "mcdrop/io/hdf5.hpp"
#include "mcdrop/io/isolated.hpp"
#include "mcdrop/mri/scan/scan_file.hpp"

namespace mcdrop::mri {

namespace detail {

struct FastMriHeader {
  std::string image;          ///< The name of the data set.
  std::vector<hsize_t> dims;  ///< Slices, rows and columns.
  std::string xml, patient;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FastMriHeader, image, dims, xml, patient)

inline std::string image_name(const Hdf5File& file) {
  for (const char* name : {"reconstruction_rss", "reconstruction"}) {  // The second is what fastMRI's models write.
    if (file.contains(name)) return name;
  }
  if (file.contains("kspace")) {
    file.refuse("holds k-space and no image (reconstruction_rss), as the files of fastMRI's test set do; ",
                "use those of the training or validation set");
  }
  return {};
}

inline std::string parse_fastmri_header(const std::filesystem::path& path, const IsolatedTask::Arguments& /*none*/) {
  const Hdf5File file(path);
  const std::string image = image_name(file);
  if (image.empty()) return {};
  const FastMriHeader header{image, file.dimensions(image), file.string("ismrmrd_header"),
                             file.attribute("patient_id")};
  return nlohmann::json(header).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// HDF5 can crash or loop on a damaged header, so a child process reads it first.
inline FastMriHeader read_fastmri_header(const std::filesystem::path& path) {
  read_part(path, 0, 1);  // HDF5 does not say plainly why it cannot open a file.
  const Isolated header = run_isolated({parse_fastmri_header, 64 << 20}, path);
  if (!header.value) fail_on(path, Hdf5File::damaged);
  if (header.value->empty()) fail_on<NotAScan>(path, "not a fastMRI file: it has no data set reconstruction_rss");
  return nlohmann::json::parse(*header.value).get<FastMriHeader>();
}

/// The number within these nested elements, or NaN.
inline double xml_number(std::string_view xml, std::initializer_list<std::string_view> elements) {
  for (const std::string_view element : elements) {
    const std::size_t begin = xml.find(text(element, '>'));
    if (begin == std::string_view::npos) return NAN;
    xml.remove_prefix(begin + element.size() + 1);
  }
  xml.remove_prefix(std::min(xml.find_first_not_of(" \t\r\n"), xml.size()));
  double value = NAN;
  std::from_chars(xml.data(), xml.data() + xml.size(), value);
  return value;
}

/// The ISMRMRD header's x is the readout, which runs down the rows.
inline Geometry ismrmrd_geometry(std::string_view xml) {
  const auto voxel = [&](std::string_view axis) {
    return xml_number(xml, {"reconSpace", "fieldOfView_mm", axis}) /
           xml_number(xml, {"reconSpace", "matrixSize", axis});
  };
  const std::array<double, 4> spacing{voxel("y"), voxel("x"), voxel("z"), 1};
  const bool known = std::ranges::all_of(spacing, [](double mm) { return std::isnormal(mm) && mm > 0; });
  return known ? Geometry{.spacing = spacing, .units = Geometry::millimetres} : Geometry{};
}

}  // namespace detail

/// The root-sum-of-squares image, with its columns along i and its rows along j.
inline ScanFile open_fastmri(const std::filesystem::path& path) {
  const detail::FastMriHeader header = detail::read_fastmri_header(path);
  const std::vector<Index> dims(header.dims.begin(), header.dims.end());
  if (dims.size() != 3) {
    fail_on(path, "expected slices, rows and columns in ", header.image, ", got ", dims.size(), " axes");
  }
  const Shape shape = checked_shape(path, {dims[2], dims[1], dims[0], 1});
  const auto read = [path, shape, image = header.image](Index first, Index count) {
    Tensor<float> planes(shape.with_batch(count));
    const std::array<hsize_t, 3> start{static_cast<hsize_t>(first), 0, 0};
    const std::array size{static_cast<hsize_t>(count), static_cast<hsize_t>(shape[2]), static_cast<hsize_t>(shape[3])};
    const Hdf5Lock lock;
    Hdf5File(path).read(image, start, size, planes.data());
    return planes;
  };
  return {path,
          shape,
          1,
          detail::ismrmrd_geometry(header.xml),
          header.patient,
          {},
          [read](Index) { return PlaneReader(read); }};
}

}  // namespace mcdrop::mri
