// Trains a small auto-encoder on a scan, and maps the same scan.

#include <iostream>
#include <mcdrop/mri/mri.hpp>

int main(int argc, const char* const* argv) {
  namespace mri = mcdrop::mri;
  if (argc != 3) return std::cerr << "usage: map_scan SCAN SD_MAP.nii.gz\n", 2;
  const mri::Scan scan = mri::read_scan(argv[1]);
  const mri::Model model = mri::train_model({.training = {scan}}, {.epochs = 5, .channels = 8, .depth = 3});
  const mri::Maps maps = mri::map_scan(model, scan);
  mri::write_nifti(argv[2], maps.sd);
  std::cout << "The first slice and its map share " << maps.figures[0].whole.information.mutual << " bits\n";
  return 0;
}
