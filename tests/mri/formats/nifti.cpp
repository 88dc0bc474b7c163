#include <Eigen/Geometry>
#include <complex>
#include <cstddef>
#include <cstring>

#include "mri/expected.hpp"
#include "support/approx.hpp"

namespace mcdrop::mri::test {
namespace {

/// The bytes of an uncompressed file, after `change` has edited its header.
std::string with_header(std::string bytes, const auto& change) {
  nifti_1_header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  change(header);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

Placement random_placement(Random& random, int code, const std::array<double, 4>& spacing) {
  const Eigen::Quaterniond turn{random.uniform(0.2, 1), random.normal(), random.normal(), random.normal()};
  const Eigen::Vector3d scale{spacing[0], spacing[1], random.below(2) == 0 ? spacing[2] : -spacing[2]};
  const Eigen::Translation3d shift{random.normal(0, 50), random.normal(0, 50), random.normal(0, 50)};
  return {code, (shift * turn.normalized() * scale.asDiagonal()).matrix()};
}

}  // namespace

TEST_CASE("every real NIfTI file reads as nibabel reads it, and again after it is written" * needs_data()) {
  const Scratch scratch;
  const auto files = expected_values("nifti");
  REQUIRE(files.size() >= 14);
  for (const auto& file : files.items()) {
    INFO(file.key());
    const Scan scan = read_nifti(data_path("mri/formats") / file.key());
    check_voxels(scan, file.value());
    check_placement(scan.geometry, file.value());
    write_nifti(scratch / "copy.nii.gz", scan);
    const Scan copy = read_nifti(scratch / "copy.nii.gz");
    CHECK(std::ranges::equal(copy.voxels.values(), scan.voxels.values()));
    CHECK(copy.geometry.rank == std::ssize(file.value()["shape"]));
    check_placement(copy.geometry, file.value());
  }
}

TEST_CASE("nifti_clib finds each written voxel of some slices where it lay in the scan") {
  const Scratch scratch;
  Random random(5);
  for (int trial = 0; trial < 30; ++trial) {
    const Index slices = 1 + random.below(6), volumes = 1 + random.below(3), first = random.below(slices);
    Scan scan = phantom(1 + random.below(9), 1 + random.below(9), slices * volumes, trial);
    scan.volumes = volumes;
    scan.geometry.spacing = {random.uniform(0.5, 3), random.uniform(0.5, 3), random.uniform(0.5, 3), 2};
    scan.geometry.qform = random_placement(random, 1, scan.geometry.spacing);
    scan.geometry.sform = random_placement(random, 4, scan.geometry.spacing);
    const auto path = scratch / text(trial, trial % 2 == 0 ? ".nii" : ".nii.gz");
    write_nifti(path, select_slices(scan, {first, slices}));

    const ClibImage image = clib_read(path);
    const Eigen::Vector4d voxel{3, 2, 1, 1}, in_scan{3, 2, first + 1.0, 1};
    CHECK((matrix_of(image->qto_xyz) * voxel - scan.geometry.qform.matrix * in_scan).norm() < 1e-3);
    CHECK((matrix_of(image->sto_xyz) * voxel - scan.geometry.sform.matrix * in_scan).norm() < 1e-3);
    CHECK(image->qform_code == 1);
    CHECK(image->sform_code == 4);
    const Index plane = scan.width() * scan.height(), kept = slices - first;
    REQUIRE(image->nvox == plane * kept * volumes);
    for (Index v = 0; v < volumes; ++v) {
      CHECK(std::ranges::equal(clib_voxels(image).subspan(v * kept * plane, plane), scan.plane(v * slices + first)));
    }
  }
}

TEST_CASE("both versions of the header, in both byte orders, are read as nifti_clib reads them") {
  Random random(8);
  for (int trial = 0; trial < 40; ++trial) {
    const ClibImage image = clib_ramp<float>(DT_FLOAT32);
    const bool half_turn = trial % 10 == 0, swapped = trial % 4 >= 2;
    const Eigen::Vector3d axis =
        Eigen::Vector3d(random.normal(), random.normal(), 1).normalized() * (half_turn ? 1 : random.uniform());
    std::tie(image->quatern_b, image->quatern_c, image->quatern_d) = std::tuple(axis[0], axis[1], axis[2]);
    for (double* field : {&image->dx, &image->dy, &image->dz, &image->qoffset_y, &image->sto_xyz.m[1][2],
                          &image->scl_slope, &image->scl_inter})
      *field = random.uniform(0.5, 3);
    image->qfac = trial % 3 == 0 ? -1 : 1;
    image->qform_code = 1, image->sform_code = 2, image->intent_code = 5, image->xyz_units = NIFTI_UNITS_MICRON;
    const auto compare = [&]<class Header>(int version, int (*fill)(const nifti_image*, Header*), auto convert) {
      Header stored{};
      image->nifti_type = version == 1 ? NIFTI_FTYPE_NIFTI1_1 : NIFTI_FTYPE_NIFTI2_1;
      REQUIRE(fill(image.get(), &stored) == 0);
      if (swapped) swap_nifti_header(&stored, version);
      const ClibImage expected(convert(stored, nullptr), nifti_image_free);
      const auto header = imaging::decode_nifti_header({reinterpret_cast<const char*>(&stored), sizeof stored});
      REQUIRE(header);
      const Geometry geometry = geometry_of(*header);
      CHECK((geometry.qform.matrix - matrix_of(expected->qto_xyz)).norm() < 1e-6);
      CHECK((geometry.sform.matrix - matrix_of(expected->sto_xyz)).norm() == 0);
      CHECK(std::tuple(header->values_from(1), header->datatype, header->intent_code, header->scl_slope,
                       header->scl_inter, header->swapped, geometry.unit_in_mm()) ==
            std::tuple(60, DT_FLOAT32, 5, expected->scl_slope, expected->scl_inter, swapped, 1e-3));
    };
    trial % 2 == 0 ? compare(1, nifti_convert_nim2n1hdr, nifti_convert_n1hdr2nim)
                   : compare(2, nifti_convert_nim2n2hdr, nifti_convert_n2hdr2nim);
  }
}

TEST_CASE("every real type is read and scaled, and complex voxels give their magnitude") {
  const Scratch scratch;
  const auto last_voxel = [&](const ClibImage& image) {
    image->scl_slope = 0.5;
    image->scl_inter = -6;
    return read_nifti(clib_write(image, scratch / "ramp.nii")).voxels[59];
  };
  CHECK(last_voxel(clib_ramp<std::uint8_t>(DT_UINT8)) == 24);
  CHECK(last_voxel(clib_ramp<std::int8_t>(DT_INT8)) == 24);
  CHECK(last_voxel(clib_ramp<std::uint16_t>(DT_UINT16)) == 24);
  CHECK(last_voxel(clib_ramp<std::int16_t>(DT_INT16)) == 24);
  CHECK(last_voxel(clib_ramp<std::uint32_t>(DT_UINT32)) == 24);
  CHECK(last_voxel(clib_ramp<std::int32_t>(DT_INT32)) == 24);
  CHECK(last_voxel(clib_ramp<std::uint64_t>(DT_UINT64)) == 24);
  CHECK(last_voxel(clib_ramp<std::int64_t>(DT_INT64)) == 24);
  CHECK(last_voxel(clib_ramp<float>(DT_FLOAT32)) == 24);
  CHECK(last_voxel(clib_ramp<double>(DT_FLOAT64)) == 24);
  CHECK(last_voxel(clib_ramp<long double>(DT_FLOAT128)) == 24);
  CHECK(last_voxel(clib_ramp<std::complex<float>>(DT_COMPLEX64)) == Approx(std::hypot(24, 6)));
  CHECK(last_voxel(clib_ramp<std::complex<double>>(DT_COMPLEX128)) == Approx(std::hypot(24, 6)));
}

TEST_CASE("an Analyze file is scaled as SPM scales it") {
  const Scratch scratch;
  const std::string pair = read_file(clib_write(clib_ramp<std::int16_t>(DT_INT16), scratch / "old.hdr"));
  const Scan scan = read_nifti(scratch.write("old.hdr", with_header(pair, [](nifti_1_header& header) {
                                               header.magic[0] = '\0';
                                               header.scl_slope = 3;
                                             })));
  CHECK(scan.voxels[59] == 180);
}

TEST_CASE("the named file is read, whatever its letter case and its neighbours") {
  const Scratch scratch;
  const Scan plain = phantom(6, 5, 2, 1), packed = phantom(6, 5, 2, 2);
  write_nifti(scratch / "scan.nii", plain);
  write_nifti(scratch / "scan.nii.gz", packed);
  CHECK(read_nifti(scratch / "scan.nii.gz").voxels[7] == packed.voxels[7]);
  CHECK(read_nifti(scratch.write("UPPER.NII.GZ", read_file(scratch / "scan.nii.gz"))).voxels[7] == packed.voxels[7]);
  CHECK(read_nifti(scratch.write("Mixed.Nii.gz", read_file(scratch / "scan.nii.gz"))).voxels[7] == packed.voxels[7]);
  check_refused(read_nifti, scratch.write("scan", "another file"), "not a NIfTI file");
}

TEST_CASE("either file of a pair stands for both, and one without the other is refused") {
  const Scratch scratch;
  clib_write(clib_ramp<std::int16_t>(DT_INT16), scratch / "pair.hdr");
  CHECK(read_scan(scratch / "pair.img").voxels[59] == 60);
  rename(scratch / "pair.img", scratch / "pair.IMG");
  CHECK(read_scan(scratch / "pair.hdr").voxels[59] == 60);
  remove(scratch / "pair.IMG");
  check_refused(open_scan, scratch / "pair.hdr", ".img file is missing");
}

TEST_CASE("the planes of a gzipped file, of one member or two, come in any order and with any bookmarks") {
  const Scratch scratch;
  const Scan scan = phantom(150, 140, 7);
  write_nifti(scratch / "one.nii.gz", scan);
  write_nifti(scratch / "plain.nii", scan);
  const std::string plain = read_file(scratch / "plain.nii");
  for (const std::string& part : {plain.substr(0, 200'000), plain.substr(200'000)}) {
    gzfwrite(part.data(), 1, part.size(), open_gzip(scratch / "two.nii.gz", "ab1").get());
  }
  Random random(2);
  for (const char* name : {"one.nii.gz", "two.nii.gz", "plain.nii"}) {
    for (const Index bookmarks : {0, 2, 6}) {
      const PlaneReader read = open_nifti(scratch / name).reader(bookmarks);
      for (const Index n : random.permutation(7)) CHECK(std::ranges::equal(read(n, 1).values(), scan.plane(n)));
    }
  }
}

TEST_CASE("a file that is not a whole image is refused with its name and the cause") {
  const Scratch scratch;
  write_nifti(scratch / "good.nii", phantom(40, 40, 4));
  write_nifti(scratch / "good.nii.gz", phantom(40, 40, 4));
  const std::string plain = read_file(scratch / "good.nii"), packed = read_file(scratch / "good.nii.gz");
  const auto refused = [&](const char* name, const std::string& bytes, const char* cause) {
    check_refused(read_nifti, scratch.write(name, bytes), cause);
  };
  std::string flipped = packed;
  flipped[flipped.size() - 6] ^= 1;

  check_refused(read_nifti, scratch / "absent.nii", "No such file");
  refused("empty.nii", "", "not a NIfTI file");
  refused("prose.nii", std::string(1000, 'x'), "not a NIfTI file");
  refused("short.nii", plain.substr(0, plain.size() - 1), "cut short");
  refused("short.nii.gz", packed.substr(0, packed.size() * 9 / 10), "cut short");
  refused("flipped.nii.gz", flipped, "damaged");
  check_refused(open_nifti, scratch / "short.nii.gz", "cut short");
  refused("zeros.nii", plain.substr(0, 352) + std::string(plain.size() - 352, '\0'), "every voxel is 0");
  refused("large.nii", with_header(plain, [](auto& h) { h.dim[1] = h.dim[2] = h.dim[3] = 1000; }), "cut short");
  refused("wide.nii", with_header(plain, [](auto& h) { h.dim[1] = h.dim[2] = 5000; }), "limits");
  refused("huge.nii", with_header(plain, [](auto& h) { h.dim[1] = h.dim[2] = h.dim[3] = 30000; }), "promises more");
  refused("negative.nii", with_header(plain, [](auto& h) { h.dim[3] = -4; }), "header is damaged");
  refused("no-axes.nii", with_header(plain, [](auto& h) { h.dim[0] = 0; }), "header is damaged");
  refused("offset.nii", with_header(plain, [](auto& h) { h.vox_offset = -16; }), "data offset");
  refused("colour.nii", with_header(plain, [](auto& h) { h.datatype = DT_RGBA32; }), "not supported");
  refused("cifti.nii", with_header(plain, [](auto& h) { h.intent_code = 3002; }), "CIFTI");
}

TEST_CASE("later axes are volumes, and an offset of 0 stands for the end of the header") {
  const Scratch scratch;
  const Scan scan = phantom(6, 5, 12);
  write_nifti(scratch / "plain.nii", scan);
  const Scan read = read_nifti(scratch.write("channels.nii", with_header(read_file(scratch / "plain.nii"), [](auto& h) {
                                               h.dim[0] = 5, h.dim[3] = 4, h.dim[5] = 3, h.vox_offset = 0;
                                             })));
  CHECK(read.extents() == Extents{6, 5, 4, 3});
  CHECK(std::ranges::equal(read.voxels.values(), scan.voxels.values()));
}

TEST_CASE("a spectrum is refused as such" * needs_data()) {
  check_refused(read_nifti, data_path("mrs/in-vivo/svs_preprocessed.nii.gz"), "spectrum");
}

}  // namespace mcdrop::mri::test
