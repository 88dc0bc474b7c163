#pragma once

// The emulator is a library for LD_PRELOAD that stands in for a GPU: for the CUDA runtime, and for the calls of cuDNN
// and cuBLAS that need one. NVRTC and cuDNN's descriptors are NVIDIA's own. It throws where a call breaks a documented
// rule. This is what a test can see of it, and set.

#include <dlfcn.h>

#include <array>
#include <cstddef>

namespace mcdrop::emulator {

struct Controls {
  std::size_t capacity = std::size_t{2} << 30;  ///< The GPU's memory, in bytes.
  std::size_t used = 0;
  int gpu = -1;                    ///< Which of its two GPUs the program took.
  std::array<bool, 2> contexts{};  ///< Which of them have been selected, and so have a context.
  int major = 9;                   ///< The major compute capability.
  bool memory_pools = true;
  bool refuses_all = false;  ///< Whether cuDNN calls every algorithm a bad parameter.

  long launches = 0;  ///< Launches of kernels, convolutions and matrix products.
  long waits = 0;     ///< Times that the host waited for the stream.
  long rankings = 0;  ///< Requests for a ranking of cuDNN's algorithms.
  long products = 0;  ///< Multiplications in convolutions.
};

/// Null without the emulator.
inline Controls* controls() { return static_cast<Controls*>(dlsym(RTLD_DEFAULT, "mcdrop_emulator_controls")); }

}  // namespace mcdrop::emulator
