#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "common/device.hpp"
#include "mcdrop/mri/map/mapping.hpp"

namespace mcdrop::mri::tool {

/// A model on the device that the user chose.
struct Runner {
  std::function<Maps(Scan, const MapOptions&)> map;
  std::function<double(const Scan&, int threads)> relative_error;  ///< With dropout off.
};

inline Runner runner_on(const tools::DeviceChoice& device, const Model<>& stored) {
  return tools::with_device(device, [&]<class B>() {
    const auto model = std::make_shared<const Model<B>>(copy_to<B>(stored));
    return Runner{
        [model](Scan scan, const MapOptions& options) { return map_scan(*model, std::move(scan), options); },
        [model](const Scan& scan, int threads) { return relative_error(reconstruct(*model, scan, threads), scan); }};
  });
}

}  // namespace mcdrop::mri::tool
