#pragma once

#include "common/tool.hpp"
#include "mcdrop/backend/backend.hpp"

#ifdef MCDROP_CUDA
#include "mcdrop/backend/cuda/cuda.hpp"
#endif

namespace mcdrop::tools {

inline Precision precision_of(const DeviceChoice& device) {
  return device.precision == "fp32" ? Precision::fp32 : Precision::automatic;
}

/// What `run`, a lambda of the form `[&]<class B>() {...}`, returns for the device's back end B.
template <class Run>
auto with_device(const DeviceChoice& device, Run run) {
  open(device);
#ifdef MCDROP_CUDA
  if (device.name == "cuda") return run.template operator()<Cuda>();
#endif
  return run.template operator()<Cpu>();
}

}  // namespace mcdrop::tools
