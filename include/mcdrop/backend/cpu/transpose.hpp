#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"

namespace mcdrop::cpu {

/// A row-major matrix, or the left part of one.
template <class Element>
struct Pitched {
  Element* data;
  Index pitch;
};

/// `from` is (rows, columns).
inline void transpose(Pitched<const float> from, Index rows, Index columns, Pitched<float> to) {
  for_each_plane(1, divide_up(columns, 4), 4 * rows, [=]<int W>(Index, Index group) MCDROP_INLINE {
    for_each_vector<W>(rows, [&](Index row, Index lanes) MCDROP_INLINE {
      const auto four = gather_quads<W>([&](Index lane) MCDROP_INLINE {
        return from.data + std::min(row + lane, rows - 1) * from.pitch + 4 * group;
      });
      MCDROP_UNROLL
      for (Index i = 0; i < 4; ++i) {
        if (4 * group + i < columns) four[i].store(to.data + (4 * group + i) * to.pitch + row, lanes);
      }
    });
  });
}

}  // namespace mcdrop::cpu
