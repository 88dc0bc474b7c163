#pragma once

// Runs mcdrop-mri as its users do.

#include <set>
#include <string>
#include <vector>

#include "mri/fixtures.hpp"
#include "support/program.hpp"

namespace mcdrop::mri::test {

using Words = std::vector<std::string>;
using Names = std::set<std::string>;

/// A folder with a model and the scan in/a.nii.gz.
struct Study {
  Scratch scratch;
  std::string model = scratch / "model.safetensors", out = scratch / "out", scan = add("in/a.nii.gz", 0);

  Study() { save_model(model, small_model()); }

  std::string add(const std::string& name, std::uint64_t seed) const {
    write_nifti(scratch.write(name), phantom(20, 18, 4, seed));
    return scratch / name;
  }

  /// The options in `arguments` replace those in `defaults`.
  static Outcome run(const char* command, Words arguments, const Words& defaults) {
    for (std::size_t i = 0; i < defaults.size(); i += 2) {
      if (std::ranges::count(arguments, defaults[i]) == 0)
        arguments.insert(arguments.end(), {defaults[i], defaults[i + 1]});
    }
    arguments.insert(arguments.begin(), command);
    return run_program(MCDROP_MRI, arguments);
  }

  Outcome map(const Words& arguments) const {
    return run("map", arguments, {"--model", model, "--out", out, "--passes", "4", "--threads", "1"});
  }

  /// The files in `out`, without the index and the records.
  Names results() const {
    Names names = scratch.list("out");
    for (const char* other : {".mcdrop", "index.csv", "index.html"}) names.erase(other);
    return names;
  }

  /// Replaces the model, unless the arguments say --resume.
  Outcome train(Words arguments) const {
    if (std::ranges::count(arguments, "--resume") == 0) arguments.emplace_back("--force");
    return run("train", arguments,
               {"--out", model, "--epochs", "2", "--channels", "4", "--depth", "2", "--threads", "1"});
  }
};

inline Names results_of(const Words& names) {
  Names files;
  for (const std::string& name : names) {
    files.insert({name + "_mean.nii.gz", name + "_sd.nii.gz", name + ".csv", name + ".html"});
  }
  return files;
}

inline void check_fails(const Outcome& outcome, int status, const std::string& message) {
  CHECK(outcome.status == status);
  CHECK_MESSAGE(contains(outcome.errors, message), outcome.errors);
}

}  // namespace mcdrop::mri::test
