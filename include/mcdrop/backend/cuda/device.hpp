#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mcdrop/backend/cuda/api.hpp"
#include "mcdrop/backend/cuda/compiler.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop::cuda {

/// The two known arrays of a convolution, in the order (x, w), (w, y) or (x, y), and the one that is computed.
struct Operands {
  const float *first, *second;
  float* result;
};

/// The process's one T, which is never destroyed: at exit, NVIDIA's libraries may have shut down first.
template <class T>
T& lasting() {
  static T* const only = new T;
  return *only;
}

/// This process's number among those that Open MPI, MVAPICH, MPICH or Slurm started on this machine.
inline int local_rank() {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return std::abs(parse_number<int>(value).value_or(0));
  }
  return 0;
}

/// The process's GPU, with the stream that all work goes through and the pool that all memory comes from.
class Device {
 public:
  std::atomic<Precision> precision = Precision::fp32;
  std::atomic<Index> filling_elements = 0;

  /// A scope guard that makes our GPU the thread's current one, and then restores the caller's.
  class Selection {
   public:
    explicit Selection(const Device& device) {
      int callers = device.number_;
      api::cudaGetDevice.unchecked(&callers);
      if (callers == device.number_) return;
      // Selecting a GPU starts a context on it, which takes memory there. So one that nobody has used stays unselected.
      if (device.in_use(callers)) callers_ = callers;
      api::cudaSetDevice.unchecked(device.number_);
    }
    Selection(const Selection&) = delete;
    Selection& operator=(const Selection&) = delete;
    ~Selection() {
      if (callers_) api::cudaSetDevice.unchecked(*callers_);
    }

   private:
    std::optional<int> callers_;
  };

  Device() {
    int count = 0;
    if (const cudaError_t status = api::cudaGetDeviceCount.unchecked(&count); status != cudaSuccess || count == 0) {
      fail<DeviceError>("found no NVIDIA GPU with a driver for CUDA ", CUDART_VERSION / 1000, " (", describe(status),
                        "); nvidia-smi shows what this machine has");
    }
    number_ = local_rank() % count;
    architecture_ = 10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
    if (architecture_ < 75) {
      fail<DeviceError>("CUDA 13 needs a GPU of compute capability 7.5 or later, and this one has ",
                        architecture_ / 10.0);
    }
    if (attribute(cudaDevAttrMemoryPoolsSupported) == 0) {
      fail<DeviceError>("this GPU's driver has no stream-ordered memory pools, as is the case on some virtual GPUs");
    }
    // An estimate: a kernel outlasts its launch once every thread that the GPU can hold has about 16 elements.
    filling_elements =
        Index{16} * attribute(cudaDevAttrMultiProcessorCount) * attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    void* function = nullptr;
    api::cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &function, CUDART_VERSION / 1000 * 1000,
                                          cudaEnableDefault, nullptr);
    if (!function) fail<DeviceError>("NVIDIA's driver lacks cuDevicePrimaryCtxGetState");
    context_state_ = reinterpret_cast<decltype(context_state_)>(function);

    const Selection selection(*this);
    api::cudaSetDevice(number_);  // This starts the GPU's context, and says so if that fails.
    stream_ = own(api::cudaStreamDestroy, api::cudaStreamCreateWithFlags, cudaStreamNonBlocking);

    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = number_;
    pool_ = own(api::cudaMemPoolDestroy, api::cudaMemPoolCreate, &properties);
    // By default a pool gives its free memory back whenever the host waits for the stream.
    std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();
    api::cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &kept);
  }

  bool has_tf32() const { return architecture_ >= 80; }

  cudaStream_t stream() const { return stream_.get(); }
  void wait() const { api::cudaStreamSynchronize(stream()); }

  /// Stream-ordered memory: its last owner may release it while kernels that use it are still queued.
  std::shared_ptr<void> allocate(std::size_t bytes) const {
    void* memory = nullptr;
    const cudaError_t status = api::cudaMallocFromPoolAsync.unchecked(&memory, bytes, pool_.get(), stream());
    if (status == cudaErrorMemoryAllocation) {
      fail<DeviceError>("the GPU has no room for another ", divide_up(Index(bytes), 1'000'000),
                        " MB; use a smaller batch or input, or free its memory");
    }
    api::cudaMallocFromPoolAsync.check(status);
    return {memory, [this](void* done) {
              const Selection selection(*this);
              api::cudaFreeAsync.unchecked(done, stream());
            }};
  }

  struct Bytes {
    std::size_t free, total;
  };

  /// What the pool holds unused counts as free.
  Bytes memory() const {
    Bytes bytes{};
    std::uint64_t held = 0, used = 0;
    api::cudaMemGetInfo(&bytes.free, &bytes.total);
    api::cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrUsedMemCurrent, &used);
    api::cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &held);
    return {bytes.free + held - used, bytes.total};
  }

  void define(std::string_view source) {
    const std::lock_guard lock(mutex_);
    if (definitions_.find(source) == std::string::npos) definitions_ += text(source, '\n');
  }

  cudaKernel_t load(std::string_view source, const std::type_info& body, std::size_t size) {
    const std::lock_guard lock(mutex_);
    const Program program(text(definitions_, source), body, size);
    const std::string code = program.compile(architecture_);
    libraries_.push_back(
        own(api::cudaLibraryUnload, api::cudaLibraryLoadData, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    cudaKernel_t kernel{};
    api::cudaLibraryGetKernel(&kernel, libraries_.back().get(), program.entry.c_str());
    return kernel;
  }

 private:
  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    api::cudaDeviceGetAttribute(&value, which, number_);
    return value;
  }

  /// Whether this process has a context on that GPU.
  bool in_use(int gpu) const {
    unsigned flags = 0;
    int active = 0;
    return context_state_(gpu, &flags, &active) == 0 && active != 0;
  }

  int (*context_state_)(int gpu, unsigned* flags, int* active) = nullptr;  // Only the driver API has this.
  int number_ = 0, architecture_ = 0;
  Owned<cudaStream_t> stream_;
  Owned<cudaMemPool_t> pool_;

  std::mutex mutex_;
  std::string definitions_ = text(portable::elementwise, '\n', portable::functions, '\n', portable::circle, '\n');
  std::vector<Owned<cudaLibrary_t>> libraries_;
};

/// The process's GPU, which is current on the calling thread while this lives.
class CurrentDevice {
 public:
  Device* operator->() const { return device_; }

 private:
  Device* device_ = &lasting<Device>();
  Device::Selection selection_{*device_};
};

}  // namespace mcdrop::cuda
