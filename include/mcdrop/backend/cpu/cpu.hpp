#pragma once

#include "mcdrop/backend/cpu/declaration.hpp"

// The CMake target mcdrop::compiled sets this, and compiles the operations once for the whole program.
#ifndef MCDROP_COMPILED
#include "mcdrop/backend/cpu/operations.hpp"
#endif
