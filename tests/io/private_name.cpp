#include "mcdrop/io/private_name.hpp"

#include <doctest/doctest.h>

namespace mcdrop::test::private_name {

TEST_CASE("Siemens' file names lose the patient and the date, in any format") {
  const std::string stem = "QUUX_Z.MR.HEAD_3T.0004.0001.2016.04.29.12.15.13.554000.71";
  CHECK(without_patient(stem + ".IMA") == "MR_0004_71.IMA");
  CHECK(without_patient(stem + "_ref.rda") == "MR_0004_71_ref.rda");
  CHECK(without_patient(stem + ".nii.gz") == "MR_0004_71.nii.gz");
  CHECK(without_patient(stem) == "MR_0004_71");
  CHECK(without_patient("quux.mr.quux.mr.1975.4.1.2016.04.29.12.15.13.5.71.ima") == "MR_4_71.ima");
  CHECK(without_patient("123.MR._.0004.0002.dcm") == "MR_0004_0002.dcm");
  CHECK(without_patient("QUUX.MR.HEAD.rda") == "MR_HEAD.rda");
  for (const char* name : {"sub-01_T1w.nii", "a.MR.press.nii", "MR.1.2.840", "a.mr."})
    CHECK(without_patient(name) == name);
}

}  // namespace mcdrop::test::private_name
