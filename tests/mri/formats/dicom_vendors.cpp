// DICOM as vendors really write it. In each file, the pixels of plane n of the right result start at 100 n.

#include "mri/writers.hpp"

namespace mcdrop::mri::test {
namespace {

struct Export {
  Scratch scratch;
  int folders = 0;

  std::filesystem::path write(const std::vector<DicomFixture>& files, bool implicit = false) {
    ++folders;
    for (std::size_t i = 0; i < files.size(); ++i) scratch.write(text(folders, '/', i), files[i].bytes(implicit));
    return scratch / text(folders);
  }

  void check_planes(const std::vector<DicomFixture>& files, const Extents& extents, bool implicit = false) {
    const Scan scan = read_scan(write(files, implicit));
    REQUIRE(scan.extents() == extents);
    for (Index n = 0; n < scan.planes(); ++n) CHECK(std::ranges::min(scan.plane(n)) == 100 * n);
  }

  /// Plane n of volumes of four slices.
  static DicomFixture plane(int n) { return DicomFixture::slice(n).with(0x0020'0032, text("DS0\\0\\", 3 * (n % 4))); }
  static std::string pixels(int n) { return plane(n).fields.at(0x7FE0'0010).substr(2); }
};

}  // namespace

TEST_CASE_FIXTURE(Export, "volumes are whole, in whatever order their files are numbered") {
  for (const DicomTag field : {0x2005'1412, 0x2005'1413, 0x2001'1008, 0x0018'0082}) {
    std::vector<DicomFixture> files;
    for (const int n : Random(field).permutation(12)) {
      files.push_back(plane(n).with(0x0020'0013, text("IS", files.size())).with(field, text("IS", 1 + n / 4)));
    }
    check_planes(files, {6, 4, 4, 3});
  }
}

TEST_CASE_FIXTURE(Export, "shuffled frames follow their dimension indices, whether the file states its types or not") {
  for (const bool implicit : {false, true}) {
    const auto group = [&](DicomTag tag, const std::string& field) {
      return DicomFixture::sequence({{{{tag, field}}}}, implicit);
    };
    std::vector<DicomFixture> frames;
    std::string data = "OW";
    for (const int n : Random(3).permutation(12)) {
      frames.push_back({{{0x0020'9111, group(0x0020'9157, "UL" + bytes_of(std::vector{1, 1 + n % 4, 1 + n / 4}))},
                         {0x0020'9113, group(0x0020'0032, plane(n).fields.at(0x0020'0032))}}});
      data += pixels(n);
    }
    check_planes({plane(0)
                      .with(0x0028'0008, "IS12")
                      .with(0x5200'9230, DicomFixture::sequence(frames, implicit))
                      .with(0x7FE0'0010, data)},
                 {6, 4, 4, 3}, implicit);
  }
}

TEST_CASE_FIXTURE(Export, "slices with a series UID each are one scan") {
  std::vector<DicomFixture> files;
  for (const int n : Random(2).permutation(8)) {
    files.push_back(
        plane(n).with(0x0020'000D, "UI1.9").with(0x0020'000E, text("UI1.", 20 - n)).with(0x0020'0013, text("IS", n)));
  }
  check_planes(files, {6, 4, 4, 2});
}

TEST_CASE_FIXTURE(Export, "a UIH grid gives its slices, and is refused by name without their positions") {
  std::vector<DicomFixture> places(5);
  std::string data = "OW";
  for (int n = 0; n < 5; ++n) places[n].fields[0x0020'0032] = text("DS0\\0\\", 3 * n);
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 3; ++column) data += pixels(row / 4 * 3 + column).substr(row % 4 * 12, 12);
  }
  const DicomFixture grid = plane(0)
                                .with(0x0008'0008, R"(CSORIGINAL\PRIMARY\M\VFRAME)")
                                .with(0x7FE0'0010, data)
                                .with(0x0028'0010, "US" + DicomFixture::word(8))
                                .with(0x0028'0011, "US" + DicomFixture::word(18));
  check_planes({grid.with(0x0065'1051, DicomFixture::sequence(places))}, {6, 4, 5, 1});
  check_refused(open_scan, write({grid}), "UIH");
}

TEST_CASE_FIXTURE(Export, "padding, a count of no frames, shifted bits and floats change no value") {
  check_planes(
      {plane(0).with(0x7FE0'0010, "OW" + pixels(0) + std::string(128, '\0')), plane(1).with(0x0028'0008, "IS0")},
      {6, 4, 2, 1});
  check_planes({plane(0), plane(1)
                              .with(0x0028'0102, "US" + DicomFixture::word(15))
                              .with(0x7FE0'0010, "OW" + bytes_of(std::vector<std::uint16_t>(24, 100 << 4 | 7)))},
               {6, 4, 2, 1});
  DicomFixture floats = plane(1)
                            .with(0x0028'0100, "US" + DicomFixture::word(32))
                            .with(0x7FE0'0008, "OF" + bytes_of(std::vector<float>(24, 100)));
  floats.fields.erase(0x7FE0'0010);
  check_planes({plane(0), floats}, {6, 4, 2, 1});
}

TEST_CASE_FIXTURE(Export, "frames that the header does not count, and a table of values, are refused") {
  check_refused(open_scan, write({plane(0).with(0x7FE0'0010, "OW" + pixels(0) + pixels(1))}), "promises 48 bytes");
  check_refused(open_scan,
                write({plane(0).with(0x0028'3000, DicomFixture::sequence({plane(0).with(0x7FE0'0010, "OW")}))}),
                "Modality LUT");
}

}  // namespace mcdrop::mri::test
