#pragma once

#include "mcdrop/backend/cpu/simd.hpp"

namespace mcdrop::test {

/// check(width) with the kernels at each vector width that this processor has.
template <class Check>
void for_each_width(Check check) {
  for (int width = 4; width <= cpu::native_width(); width *= 2) {
    cpu::vector_width() = width;
    check(width);
  }
}

}  // namespace mcdrop::test
