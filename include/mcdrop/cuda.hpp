#pragma once

// mcdrop with the GPU back end. It needs no oneDNN.

#include "mcdrop/backend/cuda/cuda.hpp"
#include "mcdrop/core.hpp"
