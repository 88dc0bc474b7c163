#pragma once

// The tests in this folder are the same for every back end. A program runs them on one, `Tested`.

#include <doctest/doctest.h>

#ifdef MCDROP_TEST_CUDA

#include "mcdrop/cuda.hpp"

namespace mcdrop::test {

using Tested = Cuda;

/// Marks a test that runs on the back end's device. Without one, cuda/main.cpp leaves these out.
inline doctest::test_suite needs_device() { return {"device"}; }

inline void for_each_variant(const auto& check) { check(0); }

}  // namespace mcdrop::test

#else

#include "mcdrop/mcdrop.hpp"
#include "support/widths.hpp"

namespace mcdrop::test {

using Tested = Cpu;

inline doctest::skip needs_device() { return {false}; }

/// check(number) with each set of kernels that the back end has.
inline void for_each_variant(const auto& check) { for_each_width(check); }

}  // namespace mcdrop::test

#endif
