#pragma once

#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "controls.hpp"
#include "mcdrop/core/error.hpp"

extern "C" mcdrop::emulator::Controls mcdrop_emulator_controls;

namespace mcdrop::emulator {

template <class... Parts>
void expect(bool holds, const Parts&... rule) {
  if (!holds) fail<std::logic_error>("emulated GPU: expected ", rule...);
}

/// An allocation. Its pages can be read and written only during a call that was given its address, so that the host
/// crashes if it tries. It starts full of NaN, and a page that is never open lies right behind it.
struct Allocation {
  char* pages;
  std::size_t mapped, bytes;

  char* begin() const { return pages + mapped - bytes; }
  void protect(int access) const { mprotect(pages, mapped, access); }
};

struct Gpu {
  std::mutex mutex;
  std::map<const char*, Allocation> allocations;  ///< Keyed by their end addresses.
  std::vector<std::function<void()>> downloads;   ///< Copies that complete when the host waits.
  static inline thread_local int current = 0;

  cudaStream_t stream() { return reinterpret_cast<cudaStream_t>(this); }

  const Allocation* find(const void* address) const {
    const auto found = allocations.upper_bound(static_cast<const char*>(address));
    return found != allocations.end() && std::less_equal<>()(found->second.begin(), address) ? &found->second : nullptr;
  }
};

inline Gpu& gpu() {
  static Gpu* const only = new Gpu;
  return *only;
}

/// One piece of work on the stream, and the allocations that are open to it.
class Work {
 public:
  explicit Work(cudaStream_t stream) : lock_(gpu().mutex) {
    expect(stream == gpu().stream(), "the program's stream");
    expect(Gpu::current == mcdrop_emulator_controls.gpu, "the stream's GPU to be current on this thread");
  }
  ~Work() {
    for (const Allocation* allocation : open_) allocation->protect(PROT_NONE);
  }

  template <class T>
  T* open(T* array, std::size_t bytes) {
    const Allocation* allocation = gpu().find(array);
    expect(allocation, "an address in its memory");
    const auto offset = static_cast<std::size_t>(reinterpret_cast<const char*>(array) - allocation->begin());
    expect(offset + bytes <= allocation->bytes, "at most ", allocation->bytes - offset, " bytes, got ", bytes);
    allocation->protect(PROT_READ | PROT_WRITE);
    open_.push_back(allocation);
    return array;
  }

 private:
  std::lock_guard<std::mutex> lock_;
  std::vector<const Allocation*> open_;
};

/// A factor of a product. TF32 has 10 fraction bits; this rounds to the nearest.
inline double factor(float value, bool tf32) {
  return tf32 ? std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1fffU) : value;
}

/// Writes alpha * value + beta * result. With a beta of 0, the result is not read.
inline void blend(float alpha, double value, float beta, float& result) {
  result = static_cast<float>(alpha * value + (beta == 0 ? 0 : beta * result));
}

}  // namespace mcdrop::emulator

/// NVIDIA's own function of this name, once the program has loaded its library.
#define MCDROP_REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))
