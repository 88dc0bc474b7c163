#pragma once

// NVIDIA's functions, each bound at its first call and checked at every one. Linking the libraries would make every
// start of a program slow, and impossible on a machine without them.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <atomic>
#include <memory>
#include <string>
#include <type_traits>

#include "mcdrop/backend/cuda/declaration.hpp"

namespace mcdrop::cuda {

/// The libraries' names, by the type of status that their functions return.
inline std::string library_of(cudaError_t /*status*/) { return text("libcudart.so.", CUDART_VERSION / 1000); }
inline std::string library_of(nvrtcResult /*status*/) { return text("libnvrtc.so.", CUDART_VERSION / 1000); }
inline std::string library_of(cublasStatus_t /*status*/) { return text("libcublas.so.", CUBLAS_VER_MAJOR); }
inline std::string library_of(cudnnStatus_t /*status*/) { return text("libcudnn.so.", CUDNN_MAJOR); }

/// The lookup is the linker's, over the whole process, so that LD_PRELOAD works as it does on a linked program. NVIDIA
/// gives each function its library's name as a version. That tells it from the one in another release of CUDA, which
/// PyTorch, say, may have loaded.
inline void* find_function(const std::string& library, const char* name) {
  void* found =
      dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL) ? dlvsym(RTLD_DEFAULT, name, library.c_str()) : nullptr;
  if (!found) {
    fail<DeviceError>("cannot load ", name, " from ", library, " (", dlerror(),
                      "); install it, or add its folder to LD_LIBRARY_PATH");
  }
  return found;
}

inline const char* describe(cudaError_t status);
inline const char* describe(nvrtcResult status);
inline const char* describe(cublasStatus_t status);
inline const char* describe(cudnnStatus_t status);

template <class Signature, class Status = void>
class Function;

/// `Status` names the library of a function that returns something else.
template <class Result, class... Parameters, class Status>
class Function<Result(Parameters...), Status> {
 public:
  constexpr explicit Function(const char* name) : name_(name) {}

  void operator()(Parameters... arguments) const { check(unchecked(arguments...)); }

  Result unchecked(Parameters... arguments) const {
    using Owner = std::conditional_t<std::is_void_v<Status>, Result, Status>;
    if (!address_) address_ = find_function(library_of(Owner{}), name_);
    return reinterpret_cast<Result (*)(Parameters...)>(address_.load())(arguments...);
  }

  /// Success is 0 in all four libraries.
  void check(Result status) const {
    if (status != Result{}) fail<DeviceError>(name_, ": ", describe(status));
  }

 private:
  const char* name_;
  mutable std::atomic<void*> address_{};
};

namespace api {

// The name is expanded before it is quoted, since some are macros for a later version of the function.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared.
#define MCDROP_QUOTE(name) #name
#define MCDROP_IMPORT(name, ...) \
  inline const Function<decltype(::name) __VA_OPT__(, ) __VA_ARGS__> name { MCDROP_QUOTE(name) }
// NOLINTEND(bugprone-macro-parentheses)

MCDROP_IMPORT(cudaGetErrorString, cudaError_t);
MCDROP_IMPORT(cudaGetDeviceCount);
MCDROP_IMPORT(cudaGetDevice);
MCDROP_IMPORT(cudaSetDevice);
MCDROP_IMPORT(cudaGetDriverEntryPointByVersion);
MCDROP_IMPORT(cudaDeviceGetAttribute);
MCDROP_IMPORT(cudaStreamCreateWithFlags);
MCDROP_IMPORT(cudaStreamDestroy);
MCDROP_IMPORT(cudaStreamSynchronize);
MCDROP_IMPORT(cudaMemGetInfo);
MCDROP_IMPORT(cudaMemPoolCreate);
MCDROP_IMPORT(cudaMemPoolDestroy);
MCDROP_IMPORT(cudaMemPoolGetAttribute);
MCDROP_IMPORT(cudaMemPoolSetAttribute);
MCDROP_IMPORT(cudaFreeAsync);
MCDROP_IMPORT(cudaMemcpyAsync);
MCDROP_IMPORT(cudaMemsetAsync);
MCDROP_IMPORT(cudaLibraryLoadData);
MCDROP_IMPORT(cudaLibraryUnload);
MCDROP_IMPORT(cudaLibraryGetKernel);
// <cuda_runtime.h>, which a program may also include, overloads these two.
inline const Function<cudaError_t(void**, std::size_t, cudaMemPool_t, cudaStream_t)> cudaMallocFromPoolAsync{
    "cudaMallocFromPoolAsync"};
inline const Function<cudaError_t(const void*, dim3, dim3, void**, std::size_t, cudaStream_t)> cudaLaunchKernel{
    "cudaLaunchKernel"};

MCDROP_IMPORT(nvrtcGetErrorString, nvrtcResult);
MCDROP_IMPORT(nvrtcCreateProgram);
MCDROP_IMPORT(nvrtcDestroyProgram);
MCDROP_IMPORT(nvrtcCompileProgram);
MCDROP_IMPORT(nvrtcGetProgramLogSize);
MCDROP_IMPORT(nvrtcGetProgramLog);
MCDROP_IMPORT(nvrtcGetCUBINSize);
MCDROP_IMPORT(nvrtcGetCUBIN);

MCDROP_IMPORT(cublasGetStatusString, cublasStatus_t);
MCDROP_IMPORT(cublasCreate);
MCDROP_IMPORT(cublasDestroy);
MCDROP_IMPORT(cublasSetStream);
MCDROP_IMPORT(cublasSetMathMode);
MCDROP_IMPORT(cublasSgemmStridedBatched);

MCDROP_IMPORT(cudnnGetErrorString, cudnnStatus_t);
MCDROP_IMPORT(cudnnCreate);
MCDROP_IMPORT(cudnnDestroy);
MCDROP_IMPORT(cudnnSetStream);
MCDROP_IMPORT(cudnnCreateTensorDescriptor);
MCDROP_IMPORT(cudnnDestroyTensorDescriptor);
MCDROP_IMPORT(cudnnSetTensorNdDescriptorEx);
MCDROP_IMPORT(cudnnCreateFilterDescriptor);
MCDROP_IMPORT(cudnnDestroyFilterDescriptor);
MCDROP_IMPORT(cudnnSetFilterNdDescriptor);
MCDROP_IMPORT(cudnnCreateConvolutionDescriptor);
MCDROP_IMPORT(cudnnDestroyConvolutionDescriptor);
MCDROP_IMPORT(cudnnSetConvolutionNdDescriptor);
MCDROP_IMPORT(cudnnSetConvolutionGroupCount);
MCDROP_IMPORT(cudnnSetConvolutionMathType);
MCDROP_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
MCDROP_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
MCDROP_IMPORT(cudnnConvolutionForward);
MCDROP_IMPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7);
MCDROP_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
MCDROP_IMPORT(cudnnConvolutionBackwardData);
MCDROP_IMPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
MCDROP_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
MCDROP_IMPORT(cudnnConvolutionBackwardFilter);

#undef MCDROP_IMPORT
#undef MCDROP_QUOTE

}  // namespace api

inline const char* describe(cudaError_t status) { return api::cudaGetErrorString.unchecked(status); }
inline const char* describe(nvrtcResult status) { return api::nvrtcGetErrorString.unchecked(status); }
inline const char* describe(cublasStatus_t status) { return api::cublasGetStatusString.unchecked(status); }
inline const char* describe(cudnnStatus_t status) { return api::cudnnGetErrorString.unchecked(status); }

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The handle of create(&handle, arguments...), which its last owner destroys. A destructor cannot report a failure,
/// but a fault on the GPU also fails every later call.
template <class Status, class Handle, class Create, class... Arguments>
Owned<Handle> own(const Function<Status(Handle)>& destroy, const Create& create, Arguments... arguments) {
  Handle handle{};
  create(&handle, arguments...);
  return {handle, [&destroy](Handle done) { destroy.unchecked(done); }};
}

}  // namespace mcdrop::cuda
