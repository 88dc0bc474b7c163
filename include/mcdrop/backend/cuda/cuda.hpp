#pragma once

#include "mcdrop/backend/cuda/declaration.hpp"

// The CMake target mcdrop::cuda_compiled sets this, and compiles the operations once for the whole program.
#ifndef MCDROP_CUDA_COMPILED
#include "mcdrop/backend/cuda/operations.hpp"
#endif
