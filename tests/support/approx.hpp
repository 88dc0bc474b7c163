#pragma once

#include <doctest/doctest.h>

namespace mcdrop::test {

/// Equal to `value` within a share of it, which `.epsilon(share)` sets. doctest's own Approx adds 1 to the value before
/// it takes that share, and so accepts nearly anything near a small number. Its comparison is strict, so a scale of
/// exactly 0 would find 0 unequal to 0.
inline doctest::Approx Approx(double value) { return doctest::Approx(value).scale(1e-200); }

}  // namespace mcdrop::test

using mcdrop::test::Approx;
