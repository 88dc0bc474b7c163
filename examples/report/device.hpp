#pragma once

#include <string>

#include "mcdrop/backend/backend.hpp"
#include "mcdrop/core/error.hpp"

namespace mcdrop::report {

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
  fail<ArgumentError>("--device cuda: this program was built without CUDA and cuDNN; use --device cpu");
}

/// What `run`, a lambda of the form `[&]<class B>() {...}`, returns for the device's back end B.
template <class Run>
auto with_device(const Device& device, Run run) {
  open(device);
  return run.template operator()<Cpu>();
}

}  // namespace mcdrop::report
