#pragma once

#include <string>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/core/error.hpp"

#ifdef MCDROP_CUDA
#include "mcdrop/backend/cuda/cuda.hpp"
#endif

namespace mcdrop::tools {

/// Where a command's network runs.
struct Device {
  std::string name = "cpu";  ///< Or "cuda".
  bool tf32 = false;
};

/// Gets the device ready, or says why it cannot be used.
inline void open(const Device& device) {
  if (device.name != "cuda") {
    if (device.tf32) fail<ArgumentError>("--tf32 applies only to --device cuda");
    return;
  }
#ifdef MCDROP_CUDA
  try {
    Cuda::set_precision(device.tf32 ? Precision::tf32 : Precision::fp32);
  } catch (const DeviceError& error) {
    fail<DeviceError>("--device cuda: ", error.what(), ". Without a GPU, use --device cpu");
  }
#else
  fail<ArgumentError>("--device cuda: this program was built without CUDA 13 and cuDNN 9; use --device cpu");
#endif
}

/// What `run`, a lambda of the form `[&]<class B>() {...}`, returns for the device's back end B.
template <class Run>
auto with_device(const Device& device, Run run) {
  open(device);
#ifdef MCDROP_CUDA
  if (device.name == "cuda") return run.template operator()<Cuda>();
#endif
  return run.template operator()<Cpu>();
}

}  // namespace mcdrop::tools
