#pragma once

#include "mcdrop/backend/cpu/declaration.hpp"

#ifndef MCDROP_COMPILED
#include "mcdrop/backend/cpu/operations_impl.hpp"
#endif
