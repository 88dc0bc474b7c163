// Quantifies a spectrum against its water scan.

#include <iostream>
#include <mcdrop/mrs/mrs.hpp>

int main(int argc, const char* const* argv) {
  namespace mrs = mcdrop::mrs;
  if (argc != 3) return std::cerr << "usage: quantify_spectrum SPECTRUM WATER\n", 2;
  const mrs::Quantification result = mrs::quantify(mrs::read_fid(argv[1]), {.water = mrs::read_fid(argv[2])});
  for (const char* name : {"tNAA", "tCr", "tCho", "mI", "Glx"}) {
    std::cout << name << ": " << result.at(name).concentration << " mM\n";
  }
  return 0;
}
