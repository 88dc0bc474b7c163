// The CUDA runtime's devices, stream and memory.

#include <cstdio>
#include <string>
#include <utility>

#include "gpu.hpp"

mcdrop::emulator::Controls mcdrop_emulator_controls;

namespace mcdrop::emulator {

/// Prints the number of launches at exit, so that a script can tell that a program used the GPU.
[[gnu::destructor]] static void report_launches() {
  if (mcdrop_emulator_controls.gpu >= 0)
    std::fprintf(stderr, "emulated GPU: %ld launches\n", mcdrop_emulator_controls.launches);
}

/// The driver's cuDevicePrimaryCtxGetState.
static int context_state(int device, unsigned* flags, int* active) {
  const std::lock_guard lock(gpu().mutex);
  *flags = 0;
  *active = mcdrop_emulator_controls.contexts.at(device);
  return 0;
}

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = Gpu::current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device > 1) return cudaErrorInvalidDevice;
  Gpu::current = device;
  const std::lock_guard lock(gpu().mutex);
  mcdrop_emulator_controls.contexts[device] = true;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned /*cudaVersion*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*driverStatus*/) {
  *funcPtr = std::string(symbol) == "cuDevicePrimaryCtxGetState" ? reinterpret_cast<void*>(&context_state) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
  const std::map<cudaDeviceAttr, int> attributes{
      {cudaDevAttrComputeCapabilityMajor, mcdrop_emulator_controls.major},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrMemoryPoolsSupported, mcdrop_emulator_controls.memory_pools},
      {cudaDevAttrMultiProcessorCount, 132},
      {cudaDevAttrMaxThreadsPerMultiProcessor, 2048}};
  *value = attributes.at(attr);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  expect(std::exchange(mcdrop_emulator_controls.gpu, Gpu::current) < 0, "one stream");
  *pStream = gpu().stream();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Work work(stream);
  for (const auto& arrive : std::exchange(gpu().downloads, {})) arrive();
  ++mcdrop_emulator_controls.waits;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(gpu().mutex);
  *total = mcdrop_emulator_controls.capacity;
  *free = *total - mcdrop_emulator_controls.used;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  expect(poolProps->allocType == cudaMemAllocationTypePinned, "a pinned pool");
  expect(poolProps->location.type == cudaMemLocationTypeDevice && poolProps->location.id == Gpu::current,
         "a pool on the current GPU");
  *memPool = reinterpret_cast<cudaMemPool_t>(&gpu().allocations);
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*memPool*/, cudaMemPoolAttr attr, void* /*value*/) {
  return attr == cudaMemPoolAttrReleaseThreshold ? cudaSuccess : cudaErrorInvalidValue;
}

/// This pool holds only what is in use.
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t /*memPool*/, cudaMemPoolAttr attr, void* value) {
  if (attr != cudaMemPoolAttrReservedMemCurrent && attr != cudaMemPoolAttrUsedMemCurrent) return cudaErrorInvalidValue;
  const std::lock_guard lock(gpu().mutex);
  *static_cast<std::uint64_t*>(value) = mcdrop_emulator_controls.used;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
  const Work work(stream);
  expect(memPool == reinterpret_cast<cudaMemPool_t>(&gpu().allocations), "the program's pool");
  if (mcdrop_emulator_controls.used + size > mcdrop_emulator_controls.capacity) return cudaErrorMemoryAllocation;
  const std::size_t page = getpagesize(), mapped = (size + page - 1) / page * page;
  void* pages = mmap(nullptr, mapped + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
  const Allocation allocation{static_cast<char*>(pages), mapped, size};
  allocation.protect(PROT_READ | PROT_WRITE);
  std::memset(pages, 0xff, mapped);
  allocation.protect(PROT_NONE);
  gpu().allocations.emplace(allocation.pages + mapped, allocation);
  mcdrop_emulator_controls.used += size;
  *ptr = allocation.begin();
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  const Work work(hStream);
  const Allocation* allocation = gpu().find(devPtr);
  expect(allocation && allocation->begin() == devPtr, "an allocation to free");
  mcdrop_emulator_controls.used -= allocation->bytes;
  munmap(allocation->pages, allocation->mapped + getpagesize());
  gpu().allocations.erase(allocation->pages + allocation->mapped);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  std::memset(Work(stream).open(devPtr, count), value, count);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  Work work(stream);
  if (kind != cudaMemcpyHostToDevice) work.open(src, count);
  if (kind == cudaMemcpyDeviceToHost) {
    gpu().downloads.emplace_back([dst, bytes = std::string(static_cast<const char*>(src), count)] {
      bytes.copy(static_cast<char*>(dst), bytes.size());
    });
  } else {
    std::memcpy(work.open(dst, count), src, count);
  }
  return cudaSuccess;
}

}  // extern "C"
}  // namespace mcdrop::emulator
