#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

namespace mcdrop::test {

/// The folder of real scans and spectra that MCDROP_DATA names, or an empty path.
inline const std::filesystem::path& data_folder() {
  static const std::filesystem::path folder = []() -> std::filesystem::path {
    const char* value = std::getenv("MCDROP_DATA");
    if (value != nullptr && *value != '\0') return value;
    std::cout << "MCDROP_DATA is not set: the tests on real data are skipped\n";
    return {};
  }();
  return folder;
}

inline std::filesystem::path data_path(const std::filesystem::path& name) { return data_folder() / name; }

/// Marks a test that reads real data: TEST_CASE("..." * needs_data()).
inline doctest::skip needs_data() { return {data_folder().empty()}; }

/// Marks a test that measures accuracy on hundreds of simulations. Sanitizers leave it out, since shorter tests run the
/// same code.
inline doctest::test_suite survey() { return {"surveys"}; }

}  // namespace mcdrop::test
