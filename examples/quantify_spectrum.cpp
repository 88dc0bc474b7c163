// Quantifies a spectrum against its water scan, with the shipped model that fits it.

#include <iostream>
#include <mcdrop/mrs/mrs.hpp>

int main(int argc, const char* const* argv) {
  namespace mrs = mcdrop::mrs;
  if (argc != 4) return std::cerr << "usage: quantify_spectrum SPECTRUM WATER MODELS_FOLDER\n", 2;
  const mrs::Fid spectrum = mrs::read_fid(argv[1]);
  const mrs::Model model = mrs::load_model(mrs::choose_model(argv[3], spectrum.acquisition));
  const mrs::Quantification result = mrs::quantify(model, spectrum, {.water = mrs::read_fid(argv[2])});
  for (const char* name : {"tNAA", "tCr", "tCho", "mI", "Glx"}) {
    std::cout << name << ": " << result.at(name).concentration << " mM\n";
  }
  return 0;
}
