#pragma once

#include "mcdrop/backend/cpu/cpu.hpp"
#include "mcdrop/core.hpp"
