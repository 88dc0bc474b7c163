#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// Undoes exponential or Gaussian line broadening, and says whether there was any. The fit needs steady noise, and
/// broadening is found from how the noise fades. If that fading ends in a floor, the signal is cut there.
bool undo_line_broadening(Fid& fid);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/prepare/line_broadening_impl.hpp"
#endif
