// Kernels. The text that the back end gives NVRTC is compiled by NVRTC, for sm_80 too, and then by the host's compiler.
// A launch runs every thread of its grid.

#include <elf.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "gpu.hpp"
#include "support/scratch.hpp"

namespace mcdrop::emulator {
namespace {

/// What CUDA adds to C++. A thread that reaches the barrier runs the block's remaining threads from within it, which is
/// exact for a kernel with one barrier. Shared memory keeps what the last block left.
constexpr std::string_view host_prelude = R"(
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#define __grid_constant__ &
#define UNARY(name, as) static float name(float x) { return __builtin_##as##f(x); } \
                        static double name(double x) { return __builtin_##as(x); }
#define BINARY(name) static float name(float x, float y) { return __builtin_##name##f(x, y); } \
                     static double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(abs, fabs) UNARY(floor, floor) UNARY(ceil, ceil) UNARY(sqrt, sqrt) UNARY(exp, exp) UNARY(expm1, expm1)
UNARY(log, log) UNARY(log1p, log1p) UNARY(sin, sin) UNARY(cos, cos) UNARY(tanh, tanh) UNARY(erf, erf)
UNARY(rint, rint) BINARY(fmin) BINARY(fmax) BINARY(copysign) BINARY(pow) BINARY(fmod) BINARY(atan2)

static struct { unsigned x; } blockIdx, threadIdx;
static unsigned unstarted, arrived;
static void** arguments;
static void run_threads();

static void __syncthreads() {
  const unsigned own = threadIdx.x;
  ++arrived;
  run_threads();
  threadIdx.x = own;
}
)";

constexpr std::string_view host_launcher = R"(
static void run_threads() {
  while (unstarted > 0) {
    threadIdx.x = --unstarted * 77 % mcdrop::cuda::block_size;  // A scrambled order.
    ENTRY(*static_cast<mcdrop::cuda::Grid*>(arguments[0]), *static_cast<Body*>(arguments[1]));
  }
}

extern "C" bool run_grid(unsigned blocks, unsigned threads, void** given) {
  arguments = given;
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
    unstarted = threads;
    arrived = 0;
    run_threads();
    if (arrived != 0 && arrived != threads) return false;
  }
  return threads == mcdrop::cuda::block_size;
}

extern "C" void copy_body(void* to, const void* from) {
  __builtin_memcpy(to, from, sizeof(Body));
  __builtin_clear_padding(static_cast<Body*>(to));
}
)";

struct Library {
  std::string source, machine_code;
};

struct HostKernel {
  bool (*run_grid)(unsigned blocks, unsigned threads, void** arguments);
  void (*copy_body)(void* to, const void* from);
};

thread_local std::string latest_source;

/// A warning fails, and so does an array that a kernel would keep in slow local memory. The exception is the 32
/// bytes in which NVIDIA's sine and cosine reduce a huge argument, with their table of the digits of 2 / pi.
void check_for_sm_80(std::vector<const char*> options) {
  std::erase_if(options, [](std::string_view option) { return option.starts_with("--gpu-architecture"); });
  options.insert(options.end(), {"--gpu-architecture=sm_80", "--ptxas-options=--warn-on-local-memory-usage"});
  nvrtcProgram program{};
  MCDROP_REAL(nvrtcCreateProgram)(&program, latest_source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const nvrtcResult status = MCDROP_REAL(nvrtcCompileProgram)(program, int(options.size()), options.data());
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 1;
    get_size(program, &size);
    std::string characters(size, '\0');
    get(program, characters.data());
    return characters.substr(0, characters.find('\0'));
  };
  const std::string log = fetch(MCDROP_REAL(nvrtcGetProgramLogSize), MCDROP_REAL(nvrtcGetProgramLog));
  expect(status == NVRTC_SUCCESS, "a kernel that compiles for sm_80, got ", log);
  const bool has_sine =
      fetch(MCDROP_REAL(nvrtcGetPTXSize), MCDROP_REAL(nvrtcGetPTX)).find("__cudart_i2opi_f") != std::string::npos;
  MCDROP_REAL(nvrtcDestroyProgram)(&program);
  const bool only_its_frame = log.starts_with("ptxas warning") && log.ends_with("stack frame: 32 bytes\n") &&
                              std::ranges::count(log, '\n') == 1;
  expect(log.empty() || (has_sine && only_its_frame), "a kernel that compiles cleanly for sm_80, got ", log);
}

/// Makes the allocations that a kernel's body points to accessible. A host pointer is refused: it would work here, but
/// not on a GPU.
void open_pointers(const HostKernel& kernel, const void* body, Work& work) {
  std::array<char*, 512> words{};
  kernel.copy_body(static_cast<void*>(words.data()), body);
  for (char* word : words) {
    const auto address = reinterpret_cast<std::uintptr_t>(word);
    if (address >> 40 == 0 || address >> 48 != 0) continue;  // It is not an address.
    if (gpu().find(word)) {
      work.open(word, 0);
    } else {
      expect(msync(word - address % getpagesize(), 1, MS_ASYNC) != 0, "no address of the host's in a kernel");
    }
  }
}

}  // namespace

extern "C" {

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* name, int numHeaders,
                               const char* const* headers, const char* const* includeNames) {
  latest_source = src;
  return MCDROP_REAL(nvrtcCreateProgram)(prog, src, name, numHeaders, headers, includeNames);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options) {
  const nvrtcResult status = MCDROP_REAL(nvrtcCompileProgram)(prog, numOptions, options);
  if (status == NVRTC_SUCCESS) check_for_sm_80({options, options + numOptions});
  return status;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* /*jitOptions*/,
                                void** /*jitOptionsValues*/, unsigned /*numJitOptions*/,
                                cudaLibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                                unsigned /*numLibraryOptions*/) {
  Elf64_Ehdr header;
  std::memcpy(&header, code, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_CUDA)
    return cudaErrorInvalidKernelImage;
  *library =
      reinterpret_cast<cudaLibrary_t>(new Library{latest_source, {static_cast<const char*>(code), header.e_shoff}});
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* pKernel, cudaLibrary_t library, const char* name) {
  const auto& [source, machine_code] = *reinterpret_cast<const Library*>(library);
  if (machine_code.find(text('\0', name, '\0')) == std::string::npos) return cudaErrorSymbolNotFound;
  const test::Scratch folder;
  const std::string command =
      text("env -u LD_PRELOAD g++ -std=c++20 -O1 -w -shared -fPIC -fno-gnu-unique -nostdlib -DENTRY=", name, ' ',
           folder.write("kernel.cpp", text(host_prelude, source, host_launcher)), " -o ", folder / "kernel.so");
  // NOLINTNEXTLINE(bugprone-command-processor): the test makes this command itself.
  expect(std::system(command.c_str()) == 0, "a kernel that compiles for the host");
  void* loaded = dlopen((folder / "kernel.so").c_str(), RTLD_NOW);
  expect(loaded, "a kernel that loads");
  *pKernel = reinterpret_cast<cudaKernel_t>(
      new HostKernel{reinterpret_cast<decltype(HostKernel::run_grid)>(dlsym(loaded, "run_grid")),
                     reinterpret_cast<decltype(HostKernel::copy_body)>(dlsym(loaded, "copy_body"))});
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t /*sharedMem*/,
                             cudaStream_t stream) {
  if (gridDim.x == 0 || gridDim.x >> 31 != 0 || blockDim.x > 1024) return cudaErrorInvalidConfiguration;
  expect(gridDim.y * gridDim.z * blockDim.y * blockDim.z == 1, "a grid of one axis");
  Work work(stream);
  const auto& kernel = *static_cast<const HostKernel*>(func);
  open_pointers(kernel, args[1], work);
  expect(kernel.run_grid(gridDim.x, blockDim.x, args), "whole blocks, whose threads all reach one barrier or none");
  ++mcdrop_emulator_controls.launches;
  return cudaSuccess;
}

}  // extern "C"
}  // namespace mcdrop::emulator
