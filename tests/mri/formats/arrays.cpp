// fastMRI files, NumPy arrays, and the axes of a scan.

#include <complex>

#include "mri/writers.hpp"

namespace mcdrop::mri::test {
namespace {

bool same_voxels(const Scan& a, const Scan& b) {
  return a.extents() == b.extents() && std::ranges::equal(a.voxels.values(), b.voxels.values());
}

Scan read_any(const std::filesystem::path& path) { return read_scan(path); }

}  // namespace

TEST_CASE("a fastMRI file gives its image, its voxel size and its patient, and no orientation") {
  const Scratch scratch;
  const Scan scan = phantom(7, 5, 3);
  for (const bool compressed : {false, true}) {
    const ScanFile file = open_scan(FastMriFixture{.compressed = compressed}.write(scratch / "knee.H5", scan));
    CHECK(same_voxels(read_scan(file), scan));
    CHECK(std::ranges::equal(file.reader(0)(1, 1).values(), scan.plane(1)));
    CHECK(file.geometry.spacing == std::array<double, 4>{0.25, 0.5, 3, 1});
    CHECK(file.patient == "someone");
    CHECK(file.geometry.placement().code == 0);
  }
}

TEST_CASE("the output of fastMRI's U-Net script, with its axis of channels, gives its slices") {
  const Scratch scratch;
  const Scan scan = phantom(7, 5, 4);
  CHECK(same_voxels(
      read_scan(FastMriFixture{.image = "reconstruction", .channel_axis = true}.write(scratch / "a.h5", scan)), scan));
}

TEST_CASE("an HDF5 file without a whole image is refused by its header") {
  const Scratch scratch;
  const auto refused = [&](const FastMriFixture& fixture, const char* cause) {
    check_refused(open_scan, fixture.write(scratch / "bad.h5", phantom(7, 5, 3)), cause);
  };
  refused({.image = "kspace"}, "test set");
  refused({.image = "weights"}, "not a fastMRI file");
  refused({.written = false}, "has been written");
  refused({.compressed = true, .written = false}, "has been written");
  const std::string good = read_file(FastMriFixture{}.write(scratch / "good.h5", phantom(40, 40, 3)));
  check_refused(open_scan, scratch.write("cut.h5", good.substr(0, good.size() - 1)), "cut short");
  check_refused(open_scan, scratch.write("empty.h5"), "not an HDF5 file");
  check_refused(open_scan, scratch / "absent.h5", "No such file");
}

TEST_CASE("an array gives the same scan with its slices first or last, in C's or Fortran's order") {
  const Scratch scratch;
  const Scan scan = phantom(7, 5, 3);
  std::vector<float> straight, reversed;
  for (Index n = 0; n < 105; ++n) {
    straight.push_back(scan.voxels[n]);
    reversed.push_back(scan.plane(n % 3)[n / 3 % 5 * 7 + n / 15]);
  }
  const auto read = [&](const char* shape, const char* fortran, const std::vector<float>& values) {
    const std::string dict = text("'descr': '<f4', 'fortran_order': ", fortran, ", 'shape': ", shape);
    return read_scan(scratch.write("array.npy", npy_file(dict, bytes_of(values))));
  };
  CHECK(same_voxels(read("(3, 5, 7)", "False", straight), scan));
  CHECK(same_voxels(read("(3, 5, 7)", "True", reversed), scan));
  CHECK(same_voxels(read("(7, 5, 3)", "True", straight), scan));
  CHECK(same_voxels(read("(7, 5, 3)", "False", reversed), scan));
  CHECK(open_npy(scratch / "array.npy", ArrayLayout::slices_first).slices() == 7);
  CHECK(read("(15, 7)", "False", straight).extents() == Extents{7, 15, 1, 1});
  CHECK(read("(3, 1, 5, 7)", "False", straight).extents() == Extents{7, 5, 1, 3});
  CHECK(read("(3, 5, 7)", "False", straight).geometry.placement().code == 0);
}

TEST_CASE("arrays of each kind of number are read, and those that are no image are refused") {
  const Scratch scratch;
  const auto file = [&](const char* type, const std::string& data, const char* shape = "(1, 1)") {
    return scratch.write("array.npy",
                         npy_file(text("'descr': '", type, "', 'fortran_order': False, 'shape': ", shape), data));
  };
  CHECK(read_scan(file(">i2", "\xFF\xFE")).voxels[0] == -2);
  CHECK(read_scan(file("<u2", "\xFF\xFE")).voxels[0] == 0xFEFF);
  CHECK(read_scan(file("|b1", "\1")).voxels[0] == 1);
  CHECK(read_scan(file("<f2", "\x80\x3E")).voxels[0] == 1.625);
  CHECK(read_scan(file("<c16", bytes_of(std::vector<double>{3, -4}))).voxels[0] == 5);
  check_refused(read_any, file("|u1", "\1\2", "(2,)"), "2 to 4 axes");
  check_refused(read_any, file("|u1", "", "(0, 4)"), "along each axis");
  check_refused(read_any, file("|u1", "\1", "(30000, 30000)"), "cut short");
  check_refused(read_any, file("<f4", bytes_of(std::vector<float>{NAN})), "not a number");
}

TEST_CASE("slices along any axis leave each voxel in its place, and the axes can be restored") {
  Scan scan = phantom(4, 3, 10);
  scan.volumes = 2;
  scan.geometry.spacing = {1, 2, 3, 4};
  scan.geometry.sform = {1, Eigen::Vector4d(1, 2, 3, 1).asDiagonal()};
  for (const int axis : {0, 1, 2}) {
    const Scan turned = slices_along(axis, scan);
    CHECK(turned.slices() == scan.extents()[axis]);
    const Eigen::Vector4d at = turned.geometry.sform.matrix * Eigen::Vector4d(2, 1, 0, 1);
    CHECK(turned.plane(turned.slices())[turned.width() + 2] == scan.plane(5 + at[2] / 3)[at[1] / 2 * 4 + at[0]]);
    CHECK(same_voxels(restore_axes(axis, turned), scan));
    CHECK(restore_axes(axis, turned).geometry == scan.geometry);
    CHECK(same_voxels(mask_on(scan, turned), scan));
  }
}

TEST_CASE("a mask is turned to lie on the scan, and one on another grid is refused") {
  Scan scan = phantom(4, 3, 2), mask = scan;
  scan.geometry.sform.code = mask.geometry.sform.code = 1;
  mask.geometry.sform.matrix.row(0) << -1, 0, 0, 3;
  CHECK(mask_on(scan, mask).voxels[4] == mask.voxels[7]);
  mask.geometry.sform.matrix(0, 3) = 4;
  CHECK_THROWS_AS(mask_on(scan, mask), ShapeError);
  CHECK_THROWS_AS(mask_on(scan, phantom(3, 4, 2)), ShapeError);
}

}  // namespace mcdrop::mri::test
