#pragma once

// The inner loop of every matrix product here: a few rows of weights, one number at a time, by three vectors of data.

#include <algorithm>

#include "mcdrop/backend/cpu/simd.hpp"

namespace mcdrop::cpu {

/// With three vectors, the sums fill 24 of AVX-512's 32 registers, or 12 of 16.
template <int W>
inline constexpr int tile_rows = W == 16 ? 8 : 4;

/// Sums weight(row, step) times the vectors at data(step) over `steps` steps, and passes each sum to store(row, vector,
/// sum). The sums of bytes are integers.
template <int W, int Rows, int Vectors, Packing P, class Data, class Weight, class Store>
MCDROP_INLINE inline void product_tile(Index steps, Data data, Weight weight, Store store) {
  Floats<W> sums[Rows][Vectors];
  for (Index step = 0; step < steps; ++step) {
    const auto x = load_registers<W, Vectors>(data(step), W);
    MCDROP_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Floats<W> factor = weight(row, step);
      MCDROP_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[row][j].template add_products<P>(x[j], factor);
    }
  }
  MCDROP_UNROLL
  for (int row = 0; row < Rows; ++row) {
    MCDROP_UNROLL
    for (int j = 0; j < Vectors; ++j) store(row, j, sums[row][j]);
  }
}

/// result (Rows, Vectors) = weight(row, step) times data (steps, Vectors). Both arrays have the row pitch `pitch`.
template <int W, int Rows, int Vectors, class Weight>
MCDROP_INLINE inline void multiply_tile(Weight weight, const float* data, Index steps, Index pitch, float* result) {
  product_tile<W, Rows, Vectors, Packing::floats>(
      steps, [=](Index step) MCDROP_INLINE { return data + step * pitch; }, weight,
      [=](int row, int j, const Floats<W>& sum) MCDROP_INLINE { sum.store(result + row * pitch + j * W); });
}

/// visit<Vectors>(first column) for tiles that cover `columns`, a multiple of W. It avoids a tile of one vector.
template <int W, class Visit>
MCDROP_INLINE inline void for_each_tile(Index columns, Visit visit) {
  for (Index column = 0; column < columns;) {
    const Index left = (columns - column) / W, vectors = left == 4 ? 2 : std::min<Index>(left, 3);
    with_constant<1, 3>(vectors, [&]<int Vectors>() MCDROP_INLINE { visit.template operator()<Vectors>(column); });
    column += vectors * W;
  }
}

}  // namespace mcdrop::cpu
