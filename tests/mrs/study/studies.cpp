#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

#include "mcdrop/mrs/study/find.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"
#include "mrs/formats/folder.hpp"

namespace mcdrop::test::studies {

using namespace mrs;

/// Each spectrum's water scan, "" for none and "?" for an ambiguous one.
using Pairs = std::map<std::string, std::string>;

Pairs pairs_of(const Study& study, const Scratch& folder) {
  const auto name = [&](const RecordingFiles& files) {
    return files.empty() ? "" : files.front().lexically_relative(folder.path()).string();
  };
  Pairs pairs;
  for (const StudyEntry& entry : study.entries)
    pairs[name(entry.spectrum)] = entry.doubt.empty() ? name(entry.water) : "?";
  CHECK(pairs.size() == study.entries.size());
  return pairs;
}

const Signal spectrum = brain_with_water(300), water = brain_with_water(50'000);

/// Writes a signal in the format that the name asks for.
void write_scan(const Scratch& folder, const std::filesystem::path& name, const Signal& signal) {
  const std::string lower = lower_case(name.native());
  if (lower.ends_with(".sdat"))
    folder.write(std::filesystem::path(name).replace_extension(".SPAR"), spar_file(signal.size()));
  folder.write(name, lower.ends_with(".sdat")                  ? sdat_file(signal)
                     : lower.ends_with(".rda")                 ? rda_file(signal)
                     : lower.find(".nii") != std::string::npos ? NiftiMrsFile{signal}.bytes()
                                                               : raw_file(signal));
}

/// Makes the files that `expected` names, and more `waters`. None says where its voxel lies.
void check_pairs(const Pairs& expected, const std::vector<std::string>& waters = {}) {
  const Scratch folder;
  for (const auto& [own, other] : expected) {
    write_scan(folder, own, spectrum);
    if (other.size() > 1) write_scan(folder, other, water);
  }
  for (const std::string& name : waters) write_scan(folder, name, water);
  INFO(expected.begin()->first);
  CHECK(pairs_of(find_study({folder.path()}), folder) == expected);
}

TEST_CASE("spectra find their water scans under the names that scanners and other tools give them") {
  check_pairs({{"a.RAW", "a.H2O"}, {"b.raw", "B.h2o"}, {"1/a.RAW", "1/a.H2O"}, {"c.RAW", ""}}, {"._a.RAW"});
  check_pairs({{"s1_raw_act.SDAT", "s1_raw_ref.SDAT"}, {"s2-act_noID.sdat", "s2-ref_noID.sdat"}});
  check_pairs({{"svs_se_30.rda", "svs_se_30_ref.rda"}, {"x_WS.rda", "x_nWS.rda"}, {"x.RAW", "x.H2O"}});
  check_pairs(
      {{"1/met/RAW", "1/h2o/RAW"}, {"2/press/a_act.SDAT", "2/press-ref/a_ref.SDAT"}, {"3/scan.rda", "3/water.H2O"}});
  check_pairs({{"sub-1/mrs/sub-1_voi-acc_svs.nii.gz", "sub-1/mrs/sub-1_voi-acc_mrsref.nii.gz"},
               {"sub-1/mrs/sub-1_voi-pcc_svs.nii.gz", "sub-1/mrs/sub-1_voi-pcc_mrsref.nii.gz"},
               {"sub-2/mrs/sub-2_run-1_svs.nii", "sub-2/mrs/sub-2_mrsref.nii"},
               {"sub-2/mrs/sub-2_run-2_svs.nii", "sub-2/mrs/sub-2_mrsref.nii"},
               {"sub-3/mrs/sub-3_acq-press_svs.nii", "sub-3/mrs/sub-3_mrsref.nii"}});
  check_pairs({{"water_test.RAW", "water_test.H2O"}, {"water_test_WS.rda", "water_test_nWS.rda"}});
  check_pairs({{"ref_subject.RAW", ""}, {"patient.RAW", ""}});
  check_pairs({{"sim0.RAW", ""}, {"sim1.RAW", ""}}, {"water.H2O"});
  check_pairs(
      {{"a_WS.RAW", "a_W.RAW"}, {"b_WS.RAW", "b_W.RAW"}, {"c_ECC.rda", "c_ref.rda"}, {"s01met.RAW", "s01ref.RAW"}});
  check_pairs({{"metabs/sub-01_press_LCM_A.RAW", "ref/sub-01_press-ref_w_LCM_REF.RAW"},
               {"metabs/sub-02_press_LCM_A.RAW", "ref/sub-02_press-ref_w_LCM_REF.RAW"}});
}

TEST_CASE("what a file holds counts before what it is called") {
  check_pairs({{"a_ref.RAW", "a_act.RAW"}, {"b.H2O", "b.RAW"}});
  check_pairs({{"1/first.RAW", "1/second.RAW"}, {"2/second.RAW", "2/first.RAW"}});
}

TEST_CASE_FIXTURE(Scratch, "a scan that could be either is water only beside a much weaker one of its voxel") {
  const Signal doubtful = brain_with_water(12'000);
  write("1/x.rda", placed_rda_file(doubtful, 5));
  write("1/y.rda", placed_rda_file(spectrum, 5));
  write("1/z.rda", placed_rda_file(doubtful, 25));
  CHECK(pairs_of(find_study({path()}), *this) == Pairs{{"1/y.rda", "1/x.rda"}, {"1/z.rda", ""}});
}

TEST_CASE("a pairing that is open is never guessed") {
  check_pairs({{"a.RAW", "?"}, {"b.RAW", "b.H2O"}}, {"a.H2O", "a_ref.RAW"});
  check_pairs({{"sub-1_svs.nii", "?"}}, {"sub-1_acq-a_mrsref.nii", "sub-1_acq-b_mrsref.nii"});
  check_pairs({{"sub01.RAW", "?"}}, {"sub02.H2O"});
  check_pairs({{"sub-02_ses-01.RAW", "?"}}, {"sub-01.H2O"});
  check_pairs({{"sub-1_voi-acc_svs.nii", "?"}, {"sub-1_voi-pcc_svs.nii", "?"}}, {"sub-1_mrsref.nii"});
}

TEST_CASE_FIXTURE(Scratch, "the voxels pair scans under any names, and names only break ties") {
  Random random(1);
  Pairs expected;
  for (int voxel = 1; voxel <= 20; ++voxel) {
    const std::string own = text(random.below(3), '/', random.bits(), ".rda"), other = text(random.bits(), ".rda");
    write(own, placed_rda_file(spectrum, 3 * voxel));
    write(other, placed_rda_file(water, 3 * voxel));
    expected[own] = other;
  }
  write("a_act.rda", placed_rda_file(spectrum, -20));  // The names of these two water scans have been mixed up.
  write("a_ref.rda", placed_rda_file(water, -30));
  write("b_act.rda", placed_rda_file(spectrum, -30));
  write("b_ref.rda", placed_rda_file(water, -20));
  for (const char* name : {"sub-1", "sub-2", "sub-3"}) write(text(name, "_svs.rda"), placed_rda_file(spectrum, -9));
  for (const char* name : {"sub-1", "sub-2"}) write(text(name, "_ref.rda"), placed_rda_file(water, -9));
  expected.insert({{"a_act.rda", "b_ref.rda"},
                   {"b_act.rda", "a_ref.rda"},
                   {"sub-1_svs.rda", "sub-1_ref.rda"},
                   {"sub-2_svs.rda", "sub-2_ref.rda"},
                   {"sub-3_svs.rda", ""}});
  CHECK(pairs_of(find_study({path()}), *this) == expected);
}

TEST_CASE_FIXTURE(Scratch, "a BIDS sidecar names the water scan, and images are passed over") {
  write_scan(*this, "a_svs.nii", spectrum);
  for (const char* name : {"a_acq-conc_mrsref.nii", "a_acq-ecc_mrsref.nii"}) write_scan(*this, name, water);
  write("a_svs.json", R"({"ReferenceSignal": "bids::sub-1/mrs/a_acq-conc_mrsref.nii"})");
  write("T1w.nii", NiftiMrsFile{.signal = spectrum, .dims = {8, 8, 2}, .extension_code = 6}.bytes());
  const Study study = find_study({path()});
  CHECK(pairs_of(study, *this) == Pairs{{"a_svs.nii", "a_acq-conc_mrsref.nii"}});
  check_mentions(study.passed_over.at(1), {"T1w.nii: passed over: an image"});
  check_mentions(study.notes.at(0), {"a_acq-ecc_mrsref.nii", "not used"});
}

TEST_CASE_FIXTURE(Scratch,
                  "BIDS gives a water scan for each purpose and inherited settings, and its copies are passed over") {
  write("dataset_description.json", "{}");
  write("acq-slaser_svs.json", R"({"PulseSequenceType": "sLASER"})");
  write("acq-steam_svs.json", R"({"PulseSequenceType": "STEAM"})");
  const std::string scan = "sub-1/mrs/sub-1_acq-slaser_voi-acc_svs.nii";
  for (const char* folder : {"", "derivatives/preproc/", "sourcedata/"}) write_scan(*this, folder + scan, spectrum);
  for (const char* use : {"conc", "ecc"})
    write_scan(*this, text("sub-1/mrs/sub-1_acq-", use, "_voi-acc_mrsref.nii"), water);
  const Study study = find_study({path()});
  REQUIRE(pairs_of(study, *this) == Pairs{{scan, "sub-1/mrs/sub-1_acq-conc_voi-acc_mrsref.nii"}});
  CHECK(study.entries[0].eddy_water.at(0).filename() == "sub-1_acq-ecc_voi-acc_mrsref.nii");
  const Measurement scans = read_measurement(study.entries[0]);
  CHECK(scans.eddy_water.has_value());
  CHECK(scans.spectrum.acquisition.sequence == Localisation::slaser);
  CHECK(pairs_of(find_study({path() / "derivatives"}), *this) == Pairs{{"derivatives/preproc/" + scan, ""}});
}

TEST_CASE_FIXTURE(Scratch, "weeks, or a folder whose name only mentions water, do not make a spectrum a water scan") {
  for (const char* name : {"patients_6w/a.RAW", "x_w_7/a.RAW", "water_study/a.RAW", "patient_6w.RAW"}) {
    write_scan(*this, name, brain_with_water(5000));
    CHECK(pairs_of(find_study({path() / name}), *this) == Pairs{{name, ""}});
  }
  write_scan(*this, "ref/a.RAW", brain_with_water(5000));
  CHECK(find_study({path() / "ref"}).entries.empty());
}

TEST_CASE_FIXTURE(Scratch, "one set of tissue maps serves one person's voxels, and not two people") {
  for (const char* name : {"patient01/acc/a.RAW", "patient01/pcc/a.RAW", "patient02/acc/a.RAW"})
    write_scan(*this, name, spectrum);
  const StudyOptions options{.tissue_maps = {"gm.nii", "wm.nii", "csf.nii"}};
  CHECK(find_study({path() / "patient01"}, options).entries.size() == 2);
  check_mentions(error_of([&] { find_study({path()}, options); }), {"cannot serve both"});
}

TEST_CASE_FIXTURE(Scratch, "a voxel whose two positions in Siemens' header disagree is not placed") {
  const auto doubt = [&](double sagittal_mm) {
    write("a.IMA", DicomSpectrumFile{.signal = spectrum,
                                     .protocol = text("sSpecPara.sVoI.sPosition.dSag\t = \t", sagittal_mm, '\n')}
                       .bytes());
    return read_fid(path() / "a.IMA").acquisition;
  };
  CHECK(doubt(94).voxel_doubt.empty());
  Acquisition halved = doubt(47);
  halved.voxel = VoxelBox{20 * Eigen::Matrix3d::Identity(), {-94, 0, 0}};
  check_mentions(error_of([&] { required_voxel(halved); }), {"VoiPosition", "47 mm"});
}

TEST_CASE_FIXTURE(Scratch, "a scanner's DICOM export is sorted by series, and no file in it vanishes") {
  write("1", dicom_image_file());
  write("2", DicomSpectrumFile{.signal = spectrum, .series = "1.4", .description = "svs_se_30"}.bytes());
  write("3", DicomSpectrumFile{.signal = water, .series = "1.5", .description = "svs_se_30_ref"}.bytes());
  write("4", DicomSpectrumFile{.signal = spectrum, .instance = 2, .series = "1.4", .description = "svs_se_30"}.bytes());
  write("5", std::string(4000, '\0'));
  write("meas.dat", "twix");
  write_scan(*this, ".elsewhere/b.RAW", spectrum);
  create_directory_symlink(path() / ".elsewhere", path() / "linked");
  const Study study = find_study({path()});
  CHECK(pairs_of(study, *this) == Pairs{{"2", "3"}, {"linked/b.RAW", ""}});
  CHECK(study.entries.at(0).spectrum.size() == 2);
  check_mentions(study.notes.at(0), {"meas.dat", "spec2nii twix"});
  check_mentions(study.errors.at(0), {"5: the file holds nothing but zeros"});
}

TEST_CASE_FIXTURE(Scratch, "one water scan, or none, can stand in for the pairing") {
  for (const char* name : {"a.RAW", "b.RAW"}) write_scan(*this, name, spectrum);
  for (const char* name : {"a.H2O", "other.RAW"}) write_scan(*this, name, water);
  CHECK(pairs_of(find_study({path()}, {.water = path() / "other.RAW"}), *this) ==
        Pairs{{"a.RAW", "other.RAW"}, {"b.RAW", "other.RAW"}});
  CHECK(pairs_of(find_study({path()}, {.without_water = true}), *this) == Pairs{{"a.RAW", ""}, {"b.RAW", ""}});
  CHECK(pairs_of(find_study({path() / "a.RAW"}), *this) == Pairs{{"a.RAW", ""}});
}

TEST_CASE_FIXTURE(Scratch, "a list reads alike however a spreadsheet saves it") {
  for (const char* content : {"spectrum,water,gm,wm,csf\nin/a.RAW,in/x.H2O,0.6,0.3,0.1\n\"b,1.RAW\",,,,\n",
                              "\xEF\xBB\xBFsep=;\r\nMy study, 2024\r\n;;\r\nAge;CSF;WM;Grey matter;Water file;Spectrum "
                              "file\r\n42;0,1;0,3;0,6;in\\x.H2O;in\\a.RAW\r\n;;;;;b,1.RAW\r\n;;;;;\r\n",
                              "\"\"\t\"file\"\t\"ref\"\t\"fGM\"\t\"fWM\"\t\"fCSF\"\r1\t in/a.RAW \tin/x.H2O\t60%\t30 "
                              "%\t10%\r# done\r2\tb,1.RAW\tNA"}) {
    INFO(std::string(content));
    const Study study = find_study({write("list.csv", content)});
    CHECK(study.errors.empty());
    REQUIRE(pairs_of(study, *this) == Pairs{{"in/a.RAW", "in/x.H2O"}, {"b,1.RAW", ""}});
    const auto [grey, white, csf] = study.entries[0].tissue.value();
    CHECK(std::vector{grey, white, csf} == std::vector{0.6, 0.3, 0.1});
    CHECK(!study.entries[1].tissue);
  }
}

TEST_CASE_FIXTURE(Scratch, "a bad list or row is reported with its line, and the other rows stay") {
  const auto check = [this](const std::string& content, std::string_view cause, std::size_t left) {
    const Study study = find_study({write("list.csv", content)});
    check_mentions(study.errors.at(0), {"list.csv", cause});
    CHECK(study.entries.size() == left);
  };
  const std::string start = "Title\nspectrum,water,gm,wm,csf\na.RAW,a.H2O\n";
  check(start + "b.RAW,b.H2O,0.6,0.4\n", "line 4: expected all of gm, wm and csf", 1);
  check(start + "b.RAW,b.H2O,60,30,10\n", "line 4: water scaling: expected fractions", 1);
  check(start + "b.RAW,b.H2O,0,6,0,3,0,1\n", "line 4: the row has 8 fields", 1);
  check(start + ",b.H2O\n", "line 4: the row names no spectrum", 1);
  check(start + "./a.RAW,b.H2O\nc.RAW\n", "listed twice", 1);
  check("a.RAW,a.H2O\n", "no column named spectrum", 0);
  check("spectrum,water,ref\n", "columns 2 and 3 mean the same", 0);
  check("spectrum\n", "names no spectrum", 0);
}

}  // namespace mcdrop::test::studies
