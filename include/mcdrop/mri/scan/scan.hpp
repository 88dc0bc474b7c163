#pragma once

// Scans and their files are defined in io/imaging/, since spectroscopy reads and writes images too. This header makes
// them part of the namespace mri.

#include "mcdrop/io/imaging/nifti.hpp"

namespace mcdrop::mri {

using namespace imaging;
using imaging::read_scan, imaging::validate;  // mri has overloads of its own, which would hide these.

}  // namespace mcdrop::mri
