#include <gdcmDicts.h>
#include <gdcmGlobal.h>

#include <string>
#include <vector>

#include "mri/expected.hpp"
#include "mri/writers.hpp"
#include "support/approx.hpp"

namespace mcdrop::mri::test {
namespace {

/// Writes the files under names that have no extension and run backwards.
std::filesystem::path write_series(const Scratch& scratch, const std::string& folder,
                                   const std::vector<DicomFixture>& files) {
  for (std::size_t i = 0; i < files.size(); ++i) scratch.write(text(folder, "/IM", 900 - i), files[i].bytes());
  return scratch / folder;
}

std::vector<DicomSeries> series_in(const std::filesystem::path& folder) {
  DicomIndex index;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.is_regular_file()) index.add(file);
  }
  return index.series();
}

Scan read_folder(const std::filesystem::path& folder) { return read_scan(folder); }

/// The field map's file states 1000 Hz in 4095 steps from -500. dcm2niix keeps only five digits of that slope, so this
/// rounds ours likewise.
void round_as_dcm2niix(Scan& field_map, const nlohmann::json& expected) {
  double largest = 0;
  for (float& hz : field_map.voxels.values()) {
    const double stored = (hz + 500.0) * 4.095;
    largest = std::max(largest, std::abs(stored - std::round(stored)));
    hz = std::round(stored) * expected["slope"].get<double>() + expected["inter"].get<double>();
  }
  CHECK(largest < 1e-3);
}

const auto axial = [](int k, int series = 1) { return DicomFixture::slice(k, series); };

}  // namespace

TEST_CASE("every real DICOM file gives the pixels that pydicom reads" * needs_data()) {
  const nlohmann::json files = expected_values("dicom_pydicom");
  REQUIRE(files.size() >= 26);
  for (const auto& file : files.items()) {
    INFO(file.key());
    const detail::DicomPixels pixels(DicomFile(data_path("mri/formats") / file.key(), DicomFile::before_pixels));
    pixels.check();
    const std::vector<float> values = pixels.read(0, pixels.frames());
    CHECK(std::accumulate(values.begin(), values.end(), 0.0) == file.value()["sum"].get<double>());
    for (const auto& probe : file.value()["probes"]) {
      auto at = probe[0].get<std::vector<Index>>();
      if (at.size() == 2) at.insert(at.begin(), 0);
      CHECK(pixels.read(at[0], 1)[at[1] * pixels.columns() + at[2]] == probe[1].get<float>());
    }
  }
}

TEST_CASE("every real DICOM folder gives the voxels and the placement that dcm2niix gives" * needs_data()) {
  const nlohmann::json folders = expected_values("dicom_dcm2niix");
  REQUIRE(folders.size() >= 10);
  for (const auto& folder : folders.items()) {
    INFO(folder.key());
    const std::vector<DicomSeries> series = series_in(data_path("mri/formats") / folder.key());
    REQUIRE(series.size() == folder.value().size());
    auto expected = folder.value().begin();
    for (const DicomSeries& one : series) {
      CHECK(one.kind == (contains(expected.key(), "fieldmap") ? ImageKind::real : ImageKind::magnitude));
      Scan scan = read_scan(open_dicom(one));
      if (one.kind == ImageKind::real) round_as_dcm2niix(scan, *expected);
      check_voxels(scan, *expected);
      check_placement(scan.geometry, *expected);
      for (int axis = 0; axis < scan.geometry.rank; ++axis) {
        CHECK(scan.geometry.spacing[axis] == Approx((*expected)["zooms"][axis].get<double>()).epsilon(1e-4));
      }
      ++expected;
    }
  }
}

TEST_CASE("the types that files may leave unstated are those of GDCM's dictionary") {
  const gdcm::Dict& dictionary = gdcm::Global::GetInstance().GetDicts().GetPublicDict();
  for (const auto& [tag, type] : mcdrop::detail::binary_dicom_fields) {
    CHECK(std::string(gdcm::VR::GetVRString(dictionary.GetDictEntry(gdcm::Tag(tag)).GetVR())) == type);
  }
}

TEST_CASE("each pixel of shuffled slices at any angle lies where its file says, with its own file's scaling") {
  const Scratch scratch;
  Random random(8);
  for (int trial = 0; trial < 8; ++trial) {
    const Eigen::Matrix3d axes =
        Eigen::Quaterniond(trial < 2 ? 50 : 0, random.normal(), random.normal(), random.normal())
            .normalized()
            .toRotationMatrix();
    const bool tilted = trial % 4 == 3;
    const Eigen::Vector3d step = 3 * axes.col(2) + (tilted ? 1 : 0) * axes.col(1);
    const auto listed = [](const Eigen::Vector3d& v) { return text(v[0], '\\', v[1], '\\', v[2]); };
    std::vector<DicomFixture> files;
    for (const int k : random.permutation(3)) {
      files.push_back(axial(k)
                          .with(0x0020'0032, "DS" + listed(k * step))
                          .with(0x0020'0037, text("DS", listed(axes.col(0)), '\\', listed(axes.col(1))))
                          .with(0x0018'0023, trial % 2 == 0 ? "CS3D" : "CS2D")
                          .with(0x0028'1052, "DS+5")
                          .with(0x0028'1053, text("DS", k + 1)));
    }
    const Scan scan = read_folder(write_series(scratch, text(trial), files));
    CHECK(scan.geometry.qform.code == (tilted ? 0 : 1));
    for (int n = 0; n < 72; ++n) {
      const int i = n % 6, j = n / 6 % 4, k = n / 24;
      const int pixel = static_cast<int>(scan.voxels[n] - 5) / (k + 1) - 100 * k, row = pixel / 6;
      const Eigen::Vector3d lps = k * step + pixel % 6 * 0.5 * axes.col(0) + row * 2 * axes.col(1);
      CHECK((scan.geometry.sform.matrix * Eigen::Vector4d(i, j, k, 1) - Eigen::Vector4d(-lps[0], -lps[1], lps[2], 1))
                .norm() < 1e-3);
    }
  }
}

TEST_CASE("unused bits are dropped, the sign is kept, and MONOCHROME1 changes no value") {
  const Scratch scratch;
  const DicomFixture file = axial(0).with(0x7FE0'0010, "OW" + bytes_of(std::vector<std::uint16_t>(24, 0x4FFE)));
  CHECK(read_folder(write_series(scratch, "plain", {file.with(0x0028'0004, "CSMONOCHROME1")})).voxels[0] == 4094);
  CHECK(
      read_folder(write_series(scratch, "signed", {file.with(0x0028'0103, "US" + DicomFixture::word(1))})).voxels[0] ==
      -2);
}

TEST_CASE("slices that repeat a position are volumes in the order of acquisition, and a copied file counts once") {
  const Scratch scratch;
  std::vector<DicomFixture> files;
  for (const int n : {3, 0, 2, 1, 2}) {
    files.push_back(axial(n)
                        .with(0x0020'0032, text("DS0\\0\\", n % 2))
                        .with(0x0020'0012, text("IS", n / 2))
                        .with(0x0008'0018, text("UI1.", n)));
  }
  const Scan scan = read_folder(write_series(scratch, "time", files));
  REQUIRE(scan.extents() == Extents{6, 4, 2, 2});
  for (Index n = 0; n < 4; ++n) CHECK(std::ranges::min(scan.plane(n)) == 100 * n);
}

TEST_CASE("series, echoes and kinds of image are kept apart") {
  const Scratch scratch;
  write_series(scratch, "all",
               {axial(0), axial(1), axial(0).with(0x0018'0081, "DS20"), axial(1).with(0x0018'0081, "DS20"),
                axial(0).with(0x0008'0008, "CSORIGINAL\\PRIMARY\\P"), axial(0, 2).with(0x0008'103E, "LOAAHead_Scout"),
                axial(0, 3), axial(0, 3).with(0x0020'0037, R"(DS0\1\0\0\0\-1)"),
                axial(0, 4).with(0x0008'0016, "UI1.2.840.10008.5.1.4.1.1.7"), axial(0, 5).with(0x0008'0060, "CSCT")});
  std::string found;
  for (const DicomSeries& series : series_in(scratch / "all")) {
    found += text(series.number(), ' ', name_of(series.kind), ' ', series.echo, ' ', series.files().size(), ", ");
  }
  CHECK(found ==
        "1 magnitude 1 2, 1 magnitude 2 2, 1 phase 0 1, 2 localiser 0 1, 3 localiser 0 1, 3 localiser 0 1, "
        "4 screenshot 0 1, 5 not-mr 0 1, ");
}

TEST_CASE("a series that goes on in another folder is one scan, and a copy in another folder is another") {
  const Scratch scratch;
  write_series(scratch, "split/a", {axial(0), axial(2)});
  write_series(scratch, "split/b", {axial(1)});
  CHECK(read_folder(scratch / "split").slices() == 3);
  write_series(scratch, "echoes/a", {axial(0), axial(1), axial(0).with(0x0018'0081, "DS20")});
  write_series(scratch, "echoes/b", {axial(1).with(0x0018'0081, "DS20")});
  CHECK(series_in(scratch / "echoes").size() == 2);
  write_series(scratch, "twice/a", {axial(0), axial(1)});
  write_series(scratch, "twice/b", {axial(0), axial(1)});
  CHECK(series_in(scratch / "twice").size() == 2);
}

TEST_CASE("volumes that lie a hundredth of a millimetre apart are one scan") {
  const Scratch scratch;
  const auto at = [](const char* mm) {
    return axial(0).with(0x0020'0032, text(R"(DS0\0\)", mm)).with(0x0008'0018, text("UI1.", mm));
  };
  CHECK(read_folder(write_series(scratch, "jitter", {at("0"), at("3"), at("0.01"), at("3.01")})).volumes == 2);
}

TEST_CASE("a series that is not whole is refused with the cause") {
  const Scratch scratch;
  const auto refused = [&](const char* name, const std::vector<DicomFixture>& files, const char* cause) {
    check_refused(read_folder, write_series(scratch, name, files), cause);
  };
  refused("gap", {axial(0), axial(1), axial(3)}, "IM899 and IM898 lie 6 mm apart");
  refused("uneven", {axial(0), axial(0), axial(1)}, "missing or repeated");
  refused("nowhere", {axial(0).with(0x0020'0032, "DS"), axial(1).with(0x0020'0032, "DS")}, "no positions");
  refused("words", {axial(0).with(0x0020'0032, R"(DSa\b\c)")}, "(0020,0032)");
  refused("large", {axial(0).with(0x0028'0010, "US" + DicomFixture::word(8000))}, "promises");
  refused("zeros", {axial(0).with(0x7FE0'0010, "OW" + std::string(48, '\0'))}, "every voxel is 0");
  refused("mosaic", {axial(0).with(0x0008'0008, R"(CSORIGINAL\PRIMARY\M\MOSAIC)")}, "number of slices");
}

TEST_CASE("a DICOM file that is cut anywhere is refused, and one with changed bytes is read or refused") {
  const Scratch scratch;
  const std::string good = axial(1).bytes();
  Random random(4);
  for (std::size_t size = 0; size < good.size(); size += size < 128 ? 64 : 13) {
    check_refused(read_folder, scratch.write("cut.dcm", good.substr(0, size)),
                  size < 132 ? "not a DICOM" : "cut short");
    std::string changed = good;
    changed[132 + random.below(std::ssize(good) - 132)] = static_cast<char>(random.bits());
    try {
      validate(read_scan(scratch.write("changed.dcm", changed)));
    } catch (const FileError& error) {
      CHECK(contains(error.what(), "changed.dcm"));
    }
  }
}

TEST_CASE("a deflated file is read, and refused if it holds less than its header promises") {
  const Scratch scratch;
  const auto deflated = [&](const DicomFixture& fixture) {
    const std::string file = fixture.with(0x0002'0010, "UI1.2.840.10008.1.2.1.99").bytes();
    const std::size_t meta = 144 + 8 + 22;
    std::string packed(4096, '\0');
    uLongf size = packed.size();
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(&file[meta]),
             file.size() - meta);
    return scratch.write("deflated.dcm", file.substr(0, meta) + packed.substr(2, size - 6));  // Without zlib's wrapper.
  };
  CHECK(std::ranges::max(read_scan(deflated(axial(1))).plane(0)) == 123);
  const std::string whole = read_file(scratch / "deflated.dcm");
  check_refused(read_folder, scratch.write("cut.dcm", whole.substr(0, whole.size() - 10)), "cut short");
  const DicomFixture tall = axial(1).with(0x0028'0010, "US" + DicomFixture::word(4096));
  check_refused(read_folder, deflated(tall), "cut short");
  check_refused(open_scan, deflated(tall.with(0x0028'0008, "IS1000")), "cut short");
}

TEST_CASE("compressed pixel data that is cut short or damaged is refused" * needs_data()) {
  const Scratch scratch;
  for (const char* name : {"t1_jpeg2000/N2D_0190.dcm", "t1_jpeg_lossless/N2D_0190.dcm"}) {
    const std::string good = read_file(data_path("mri/formats/dicom") / name);
    check_refused(open_scan, scratch.write("cut.dcm", good.substr(0, good.size() - 100)), "cut short");
  }
  std::string jpeg = read_file(data_path("mri/formats/dicom/t1_jpeg_lossless/N2D_0190.dcm"));
  check_refused(read_folder, scratch.write("hole.dcm", jpeg.replace(20000, 2, "\xFF\xD9")), "damaged");
}

}  // namespace mcdrop::mri::test
