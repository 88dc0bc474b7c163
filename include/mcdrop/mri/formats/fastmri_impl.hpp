#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/io/file.hpp"
#include "mcdrop/io/hdf5.hpp"
#include "mcdrop/io/isolated.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/mri/formats/fastmri.hpp"

namespace mcdrop::mri {

namespace detail {

struct FastMriHeader {
  std::string image;        ///< The name of the data set.
  std::vector<Index> dims;  ///< Slices, rows and columns.
  std::string xml, patient;
};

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

/// The fields of a FastMriHeader as text, each ended by a null byte, with the dimensions last.
inline std::string parse_fastmri_header(const std::filesystem::path& path, const IsolatedTask::Arguments& /*none*/) {
  const Hdf5File file(path);
  const std::string image = image_name(file);
  if (image.empty()) return {};
  std::string fields = text(image, '\0', file.string("ismrmrd_header"), '\0', file.attribute("patient_id"), '\0');
  for (const hsize_t size : file.dimensions(image)) fields += text(size, '\0');
  return fields;
}

/// HDF5 can crash or loop on a damaged header, so it is read in isolation.
inline FastMriHeader read_fastmri_header(const std::filesystem::path& path) {
  read_part(path, 0, 1);  // HDF5 does not say plainly why it cannot open a file.
  const Hdf5Lock lock;    // A child must not be forked while another thread is inside HDF5.
  const Isolated header = run_isolated({parse_fastmri_header, 64 << 20}, path);
  if (!header.value) fail_on(path, Hdf5File::damaged);
  if (header.value->empty()) fail_on<NotAScan>(path, "not a fastMRI file: it has no data set reconstruction_rss");
  const std::vector<std::string_view> fields = split(*header.value, '\0');
  FastMriHeader parsed{std::string(fields[0]), {}, std::string(fields[1]), std::string(fields[2])};
  for (std::size_t i = 3; i < fields.size(); ++i) parsed.dims.push_back(parse_number<Index>(fields[i]).value_or(0));
  return parsed;
}

/// The number within these nested elements, or NaN.
inline double xml_number(std::string_view xml, std::initializer_list<std::string_view> elements) {
  for (const std::string_view element : elements) {
    const std::size_t begin = xml.find(text(element, '>'));
    if (begin == std::string_view::npos) return NAN;
    xml.remove_prefix(begin + element.size() + 1);
  }
  return parse_number(trimmed(xml.substr(0, xml.find('<')))).value_or(NAN);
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

MCDROP_DEFINITION ScanFile open_fastmri(const std::filesystem::path& path) {
  const detail::FastMriHeader header = detail::read_fastmri_header(path);
  const std::vector<Index>& dims = header.dims;
  const std::size_t rank = dims.size();
  if (rank != 3 && !(rank == 4 && dims[1] == 1)) {  // fastMRI's own script for its U-Net keeps the axis of channels.
    fail_on(path, "expected slices, rows and columns in ", header.image, ", got ", rank, " axes");
  }
  const Shape shape = checked_shape(path, {dims[rank - 1], dims[rank - 2], dims[0], 1});
  const auto read = [path, shape, dims, image = header.image](Index first, Index count) {
    Tensor<float> planes(shape.with_batch(count));
    std::vector<hsize_t> start(dims.size()), size(dims.begin(), dims.end());
    start[0] = first;
    size[0] = count;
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
