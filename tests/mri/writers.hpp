#pragma once

// Files written as their formats' descriptions say, without the library's help.

#include <hdf5.h>

#include <array>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "mcdrop/io/hdf5.hpp"
#include "mri/fixtures.hpp"

namespace mcdrop::mri::test {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A DICOM file in explicit little-endian: by tag, the two letters of a field's type and then its value.
struct DicomFixture {
  std::map<DicomTag, std::string> fields;

  static std::string word(int value) { return bytes_of(std::vector{static_cast<std::uint16_t>(value)}); }

  /// An axial slice of 6 columns and 4 rows, 3 mm from the next. Its pixels count from 100 k.
  static DicomFixture slice(int k, int series = 1) {
    std::vector<std::uint16_t> pixels(24);
    std::iota(pixels.begin(), pixels.end(), 100 * k);
    return {{{0x0002'0010, "UI1.2.840.10008.1.2.1"},
             {0x0008'0008, "CSORIGINAL\\PRIMARY\\M"},
             {0x0008'0016, "UI1.2.840.10008.5.1.4.1.1.4"},
             {0x0008'0060, "CSMR"},
             {0x0018'0081, "DS10"},
             {0x0020'000E, text("UI1.2.", series)},
             {0x0020'0011, text("IS", series)},
             {0x0020'0013, text("IS", (7 * k + 3) % 11)},
             {0x0020'0032, text("DS-10\\20\\", 3 * k)},
             {0x0020'0037, R"(DS1\0\0\0\1\0)"},
             {0x0028'0002, "US" + word(1)},
             {0x0028'0004, "CSMONOCHROME2"},
             {0x0028'0010, "US" + word(4)},
             {0x0028'0011, "US" + word(6)},
             {0x0028'0030, "DS2\\0.5"},
             {0x0028'0100, "US" + word(16)},
             {0x0028'0101, "US" + word(12)},
             {0x0028'0102, "US" + word(11)},
             {0x0028'0103, "US" + word(0)},
             {0x7FE0'0010, "OW" + bytes_of(pixels)}}};
  }

  DicomFixture with(DicomTag tag, const std::string& field) const {
    DicomFixture changed = *this;
    changed.fields[tag] = field;
    return changed;
  }

  /// The fields from `first` to `last`. The implicit encoding leaves out their types.
  std::string encoded(DicomTag first = 0, DicomTag last = ~0U, bool implicit = false) const {
    std::string all;
    for (const auto& [tag, field] : fields) {
      if (tag < first || tag > last) continue;
      const std::string type = field.substr(0, 2);
      std::string value = field.substr(2);
      if (value.size() % 2 == 1) value += type == "UI" ? '\0' : ' ';
      const std::string size = word(value.size()), long_size = size + word(value.size() >> 16);
      const std::string head = implicit                         ? long_size
                               : type[0] == 'O' || type == "SQ" ? text(type, word(0), long_size)
                                                                : type + size;
      all += text(word(tag >> 16), word(tag & 0xFFFF), head, value);
    }
    return all;
  }

  /// A field that is a sequence. Its items have no length, and end with a delimiter.
  static std::string sequence(const std::vector<DicomFixture>& items, bool implicit = false) {
    std::string field = "SQ";
    for (const DicomFixture& item : items) {
      field += text(word(0xFFFE), word(0xE000), word(-1), word(-1), item.encoded(0, ~0U, implicit), word(0xFFFE),
                    word(0xE00D), word(0), word(0));
    }
    return field;
  }

  std::string bytes(bool implicit = false) const {
    const std::string meta = encoded(0, 0x0002'FFFF);
    return text(std::string(128, '\0'), "DICM", word(2), word(0), "UL", word(4), word(meta.size()), word(0), meta,
                encoded(0x0003'0000, ~0U, implicit));
  }
};

/// `dict` holds descr, fortran_order and shape.
inline std::string npy_file(const std::string& dict, const std::string& data) {
  return text("\x93NUMPY\1", '\0', DicomFixture::word(dict.size() + 3), '{', dict, "}\n", data);
}

inline std::string npy_file(const Scan& scan) {
  return npy_file(
      text("'descr': '<f4', 'fortran_order': False, 'shape': ", Shape{scan.planes(), scan.height(), scan.width()}),
      bytes_of(std::vector(scan.voxels.values().begin(), scan.voxels.values().end())));
}

struct FastMriFixture {
  std::string image = "reconstruction_rss", patient = "someone";
  bool compressed = false, written = true, channel_axis = false;

  std::filesystem::path write(const std::filesystem::path& path, const Scan& scan) const {
    const Hdf5Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    std::vector<hsize_t> dims(scan.voxels.shape().dims().begin(), scan.voxels.shape().dims().end());
    if (!channel_axis) dims.erase(dims.begin() + 1);
    const Hdf5Id space(H5Screate_simple(dims.size(), dims.data(), nullptr)), layout(H5Pcreate(H5P_DATASET_CREATE));
    if (compressed) {
      H5Pset_chunk(layout, 3, std::array<hsize_t, 3>{1, dims[1], dims[2]}.data());
      H5Pset_deflate(layout, 1);
    }
    const Hdf5Id data(H5Dcreate2(file, image.c_str(), H5T_IEEE_F32LE, space, H5P_DEFAULT, layout, H5P_DEFAULT));
    if (written) REQUIRE(H5Dwrite(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, scan.voxels.data()) >= 0);

    const Hdf5Id one(H5Screate(H5S_SCALAR)), string(H5Tcopy(H5T_C_S1));
    H5Tset_size(string, H5T_VARIABLE);
    const std::string xml =
        text("<ismrmrdHeader><patientName>", patient, "</patientName><encodedSpace><matrixSize><x>640</x></matrixSize>",
             "</encodedSpace><reconSpace><matrixSize><x>320</x><y>320</y><z>1</z></matrixSize>",
             "<fieldOfView_mm><x>160</x><y>80</y><z>3</z></fieldOfView_mm></reconSpace></ismrmrdHeader>");
    const std::array values{xml.c_str(), patient.c_str()};
    H5Dwrite(Hdf5Id(H5Dcreate2(file, "ismrmrd_header", string, one, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)), string,
             H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(values.data()));
    H5Awrite(Hdf5Id(H5Acreate2(file, "patient_id", string, one, H5P_DEFAULT, H5P_DEFAULT)), string,
             static_cast<const void*>(&values[1]));
    return path;
  }
};

}  // namespace mcdrop::mri::test
