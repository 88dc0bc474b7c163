#pragma once

#include "mcdrop/backend/cuda/declaration.hpp"

#ifndef MCDROP_CUDA_COMPILED
#include "mcdrop/backend/cuda/operations_impl.hpp"
#endif
