#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/row_kernels.hpp"

namespace mcdrop::cpu {

/// Transposes four columns, from `first` on, of the rows row(0), ..., row(rows - 1) into the same-numbered rows of
/// `to`. Columns from `columns` on are skipped.
template <int W, class Row>
MCDROP_INLINE inline void transpose_four(Row row, Index rows, Index first, Index columns, Pitched<float> to) {
  for_each_vector<W>(rows, [&](Index begin, Index lanes) MCDROP_INLINE {
    const auto four =
        gather_quads<W>([&](Index lane) MCDROP_INLINE { return row(begin + std::min(lane, lanes - 1)) + first; });
    MCDROP_UNROLL
    for (Index i = 0; i < 4; ++i) {
      if (first + i < columns) four[i].store(to[first + i] + begin, lanes);
    }
  });
}

/// `from` is (rows, columns).
inline void transpose(Pitched<const float> from, Index rows, Index columns, Pitched<float> to) {
  for_each_plane(1, divide_up(columns, 4), 4 * rows, [=]<int W>(Index, Index group) MCDROP_INLINE {
    transpose_four<W>([=](Index row) MCDROP_INLINE { return from[row]; }, rows, 4 * group, columns, to);
  });
}

}  // namespace mcdrop::cpu
