#pragma once

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/basis/basis.hpp"

namespace mcdrop::mrs {

/// Brings signals of any common scale, phase and frequency offset to the conventions of `Basis`, and finds their width.
void standardise(Basis& basis);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/basis/scaling_impl.hpp"
#endif
