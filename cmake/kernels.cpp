// A unit of the target mcdrop::compiled: the CPU's kernels.
#include "mcdrop/backend/cpu/operations.hpp"
