#pragma once

// Kernels are compiled by NVRTC at their first launch, so that a program needs no nvcc.

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

#include "mcdrop/backend/cuda/api.hpp"

namespace mcdrop::cuda {

/// NVRTC has these without a header, but not in namespace std.
inline constexpr std::string_view math_functions = R"(
namespace std {
using ::abs, ::fmin, ::fmax, ::floor, ::ceil, ::copysign, ::sqrt, ::pow, ::exp, ::expm1, ::log, ::log1p;
using ::sin, ::cos, ::tanh, ::erf, ::rint, ::fmod, ::atan2;
static_assert(sizeof(abs(1.0)) == 8 && decltype(abs(1.0F))(0.5) == 0.5 && sizeof(sqrt(1.0F)) == 4);
}
)";

/// What every thread does. A reduction adds in a fixed order, with no atomics, and so repeats to the last bit.
inline constexpr std::string_view thread_main = R"(
namespace mcdrop::cuda {
template <class Body>
void run_thread(const Grid& grid, const Body& body) {
  const Thread thread(grid, blockIdx.x * block_size + threadIdx.x);
  const bool has_work = thread.plane < grid.planes;
  if constexpr (requires { body.sums(thread); }) {
    __shared__ Sums shared[block_size];
    shared[threadIdx.x] = has_work ? body.sums(thread) : Sums{};
    __syncthreads();
    if (!has_work || thread.lane != 0) return;
    Sums total{};
    for (int lane = 0; lane < thread.lanes; ++lane) total += shared[threadIdx.x + lane];
    body.store(thread, total);
  } else if (has_work) {
    body(thread);
  }
}
}
)";

/// The source of one kernel.
struct Program {
  std::string body, entry, source;

  Program(std::string_view definitions, const std::type_info& type, std::size_t size) {
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                      std::free);
    body = entry = name.get();
    std::ranges::replace_if(
        entry, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    source = text(math_functions, portable::cuda_grid, '\n', definitions, thread_main,                     //
                  "using Body = ", body, ";\n",                                                            //
                  "static_assert(sizeof(Body) == ", size, ", \"the host lays this out differently\");\n",  //
                  "extern \"C\" __global__ void __launch_bounds__(", block_size, ") ", entry,
                  "(const mcdrop::cuda::Grid grid, const Body __grid_constant__ body) {\n"
                  "  mcdrop::cuda::run_thread(grid, body);\n"
                  "}\n");
  }

  /// Machine code for an architecture, such as 90 for compute capability 9.0.
  std::string compile(int architecture) const {
    nvrtcProgram program{};
    api::nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
    const std::shared_ptr<nvrtcProgram> owner(&program,
                                              [](nvrtcProgram* done) { api::nvrtcDestroyProgram.unchecked(done); });
    const auto fetch = [&](const auto& get_size, const auto& get) {
      std::size_t size = 0;
      get_size(program, &size);
      std::string bytes(size, '\0');
      get(program, bytes.data());
      return bytes;
    };

    const std::string target = text("--gpu-architecture=sm_", architecture);
    // Warning 1097 is for attributes that only the host's compiler knows.
    const std::array options{target.c_str(),
                             "--std=c++20",
                             "--device-as-default-execution-space",
                             "--minimal",
                             "--brief-diagnostics=true",
                             "--diag-suppress=1097"};
    const nvrtcResult status = api::nvrtcCompileProgram.unchecked(program, int(options.size()), options.data());
    if (status != NVRTC_SUCCESS) {
      const char* advice = status == NVRTC_ERROR_COMPILATION
                               ? "A function of your own needs MCDROP_PORTABLE and Cuda::define"
                               : "NVRTC may be older than this GPU";
      fail<DeviceError>("cannot compile ", body, " for sm_", architecture, ": ", describe(status), ". ", advice, ".\n",
                        fetch(api::nvrtcGetProgramLogSize, api::nvrtcGetProgramLog).c_str());
    }
    return fetch(api::nvrtcGetCUBINSize, api::nvrtcGetCUBIN);
  }
};

}  // namespace mcdrop::cuda
