#pragma once

#include <map>
#include <string>
#include <string_view>

#include "mcdrop/mrs/formats/read.hpp"
#include "mrs/formats/dicom_files.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test {

inline const mrs::Acquisition some_scanner{.mhz = 127.75, .bandwidth_hz = 2000};

/// An acquisition without what belongs to one scan alone, such as its voxel.
inline mrs::Acquisition settings_of(const mrs::Acquisition& acquisition) {
  return mrs::Acquisition{}.completed_by(acquisition);
}

/// A water line of this amplitude beside NAA and creatine, under `some_scanner`. A whole water signal is about 50,000.
inline mrs::Signal brain_with_water(double water, Index points = 512) {
  return water * mrs::lorentzian(0, 8, points, 2000) + 33 * mrs::lorentzian(337, 6, points, 2000) +
         24 * mrs::lorentzian(207, 6, points, 2000);
}

/// By the file's name, and with a patient's in each header. a.SDAT needs its a.SPAR.
inline std::map<std::string, std::string> in_every_format(const mrs::Signal& signal, double mhz = 127.75,
                                                          double bandwidth_hz = 2000) {
  NiftiMrsFile nifti{.signal = signal, .dwell = static_cast<float>(1 / bandwidth_hz)};
  nifti.json = replaced(nifti.json, "127.75", text(mhz));
  return {{"a.RAW", raw_file(signal)},
          {"a.SDAT", sdat_file(signal)},
          {"a.rda", rda_file(signal, mhz, bandwidth_hz)},
          {"a.nii", nifti.bytes()},
          {"a.txt", jmrui_file(signal, mhz, bandwidth_hz)},
          {"a.IMA", DicomSpectrumFile{signal, false, mhz, bandwidth_hz}.bytes()},
          {"a.dcm", DicomSpectrumFile{signal, true, mhz, bandwidth_hz}.bytes()}};
}

/// A folder in which files that hold `signal` are written and read back.
struct SpectrumFolder : Scratch {
  Random random{1};
  mrs::Signal signal = random_signal(128, random);

  mrs::Fid read(const std::string& name, std::string_view bytes,
                const mrs::Acquisition& supplied = some_scanner) const {
    return mrs::read_fid(write(name, bytes), supplied);
  }

  void check_reads(const std::string& name, std::string_view bytes) const {
    CHECK(relative_error(read(name, bytes).samples, signal) < 1e-5);
  }

  void check_refused(const std::string& name, std::string_view bytes, std::string_view cause) const {
    check_mentions(error_of([&] { read(name, bytes); }), {name, cause});
  }
};

}  // namespace mcdrop::test
