#include "common/device.hpp"

namespace mcdrop::tools {

void open(const DeviceChoice& device) {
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

}  // namespace mcdrop::tools
