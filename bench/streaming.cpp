// mcdrop-bench-streaming FOLDER STEPS: the start of the paper's training on a folder's files, and what reading costs
// it.

#include <sys/resource.h>

#include <chrono>
#include <iostream>
#include <set>

#include "mcdrop/mri/mri.hpp"

namespace {

using namespace mcdrop;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// The file is first dropped from the page cache, so that its slices come from the disk.
mri::ScanSlices open_cold(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  close(file);
  return mri::streamed(mri::open_scan(path));
}

void measure(const std::filesystem::path& folder, Index steps) {
  const Clock::time_point start = Clock::now();
  std::vector<mri::ScanSlices> scans;
  for (const auto& file : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    scans.push_back(open_cold(file));
  }
  const mri::TrainSettings settings;
  Batches<float> batches = mri::slice_batches(scans, settings);
  std::cout << batches.count << " slices indexed in " << Milliseconds(Clock::now() - start).count() << " ms\n";

  Milliseconds reading{};
  batches.count = steps;
  batches.at = [&reading, at = batches.at](Index epoch, Index step) {
    const Clock::time_point begin = Clock::now();
    Batch<float> batch = at(epoch, step);
    reading += Clock::now() - begin;
    return batch;
  };
  Random random(0);
  UNet<2> network(mri::network_options(settings), random);
  const Clock::time_point first_step = Clock::now();
  train(network, l1_loss, batches, {});
  const Milliseconds training = Clock::now() - first_step;

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << "a step takes " << training.count() / steps << " ms, and its reading " << reading.count() / steps
            << " ms (" << 100 * reading / training << " %)\npeak memory " << usage.ru_maxrss / 1024 << " MiB\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail("usage: mcdrop-bench-streaming FOLDER STEPS");
  measure(argv[1], std::stol(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
