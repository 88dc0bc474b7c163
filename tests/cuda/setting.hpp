#pragma once

#include "mcdrop/backend/cuda/cuda.hpp"

namespace mcdrop::test {

/// Changes one of the back end's settings for as long as it lives.
template <auto get, auto set>
class Setting {
 public:
  explicit Setting(decltype(get()) value) { set(value); }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { set(before_); }

 private:
  decltype(get()) before_ = get();
};

using PrecisionSetting = Setting<Cuda::precision, Cuda::set_precision>;
using FillingSetting = Setting<Cuda::filling_elements, Cuda::set_filling_elements>;

}  // namespace mcdrop::test
