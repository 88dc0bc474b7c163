// The one unit of the target mcdrop::cuda_compiled.
#include "mcdrop/backend/cuda/operations.hpp"
