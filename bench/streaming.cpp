// mcdrop-bench-streaming FOLDER STEPS runs the first steps of the paper's training on a folder's files, and measures
// how much of a step reading takes.
//
//   python3 bench/fastmri_like.py knees      # --nifti for .nii.gz; needs h5py and nibabel
//   cmake --build build --target mcdrop-bench-streaming
//   OMP_NUM_THREADS=1 build/bin/mcdrop-bench-streaming knees 100
//
// The figures in docs/mri/README.md are for those 1,000 files, with the default network, on a busy AMD EPYC. Those for
// .nii.gz are from 50 steps on five files under 200 names each, and so leave out the disk.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <set>

#include "mcdrop/mri/mri.hpp"

namespace {

using namespace mcdrop;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// Evicts a file from the page cache, so that its slices come from the disk.
void drop_from_page_cache(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  close(file);
}

Milliseconds time_of(const auto& work) {
  const Clock::time_point start = Clock::now();
  work();
  return Clock::now() - start;
}

void measure(const std::filesystem::path& folder, Index steps) {
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  std::ranges::for_each(files, drop_from_page_cache);
  const mri::Hyperparameters settings;
  Batches<float> all;
  const Milliseconds indexing = time_of([&] {
    std::vector<mri::ScanSlices> scans;
    scans.reserve(files.size());
    for (const std::filesystem::path& file : files) scans.push_back(mri::streamed(mri::open_scan(file)));
    all = mri::slice_batches(scans, settings);
  });
  std::cout << all.count << " slices indexed in " << indexing.count() << " ms\n";

  Milliseconds reading{};
  const auto timed = [&](Index epoch, Index step) {
    Batch<float> batch;
    reading += time_of([&] { batch = all.at(epoch, step); });
    return batch;
  };
  Random random(0);
  UNet<2> network(mri::network_options(settings), random);
  const auto train_some = [&](const char* when, Index first) {
    reading = {};
    const Batches<float> some{steps, [&](Index epoch, Index step) { return timed(epoch, first + step); }, true};
    const Milliseconds training = time_of([&] { train(network, l1_loss, some, {}); });
    std::cout << when << ": a step takes " << training.count() / steps << " ms and its reading "
              << reading.count() / steps << " ms, or " << 100 * reading / training << " %\n";
  };
  train_some("at first", 0);
  const Index later =
      std::min(5 * std::ssize(files), all.count - steps);  // By then 99 % of the files have been read from.
  for (Index step = steps; step < later; ++step) all.at(0, step);
  train_some("later", later);

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << "peak memory " << usage.ru_maxrss / 1024 << " MiB\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail("usage: mcdrop-bench-streaming FOLDER STEPS");
  measure(argv[1], std::stol(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
