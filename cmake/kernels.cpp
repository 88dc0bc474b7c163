// The one unit of the target mcdrop::compiled.
#include "mcdrop/backend/cpu/operations.hpp"
