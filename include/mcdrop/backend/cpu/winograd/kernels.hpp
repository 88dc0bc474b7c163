#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/cpu/winograd/transforms.hpp"
#include "mcdrop/backend/value.hpp"

namespace mcdrop::cpu::winograd {

/// The 3x3 kernels of a convolution, as they lie in a weight tensor.
struct Kernels {
  const float* data;
  Index output_stride, input_stride;
  bool rotated;  ///< By half a turn, for the input's gradient.
};

/// G g G' for the W kept outputs from `first` on and every live input, into matrices (outputs / W, inputs, W).
/// Only what a pass keeps is ever transformed, so no transformed copy of the whole weight is held.
template <int W>
MCDROP_INLINE inline void transform_kernels(const Kernels& kernels, const Channels& outputs, Index first,
                                            const Channels& inputs, Matrices to) {
  const auto rows = unrolled<W>([&](Index lane) MCDROP_INLINE {
    return kernels.data + outputs[std::min(first + lane, std::ssize(outputs) - 1)] * kernels.output_stride;
  });
  float* out = to.data + first * std::ssize(inputs);
  for (const Index input : inputs) {
    const Index at = input * kernels.input_stride;
    // Taps `tap` to `tap + 3`, each with a lane for every output.
    const auto taps_from = [&](Index tap) MCDROP_INLINE {
      return transpose_quads(unrolled<4>([&](Index lane) MCDROP_INLINE {
        return load_quads<W>([&](Index group) MCDROP_INLINE { return rows[4 * group + lane] + at + tap; });
      }));
    };
    const auto a = taps_from(0), b = taps_from(4), c = taps_from(8);
    const Line<W, 9> g = kernels.rotated ? Line<W, 9>{c[0], b[3], b[2], b[1], b[0], a[3], a[2], a[1], a[0]}
                                         : Line<W, 9>{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3], c[0]};
    const auto columns = unrolled<3>([&](Index i) MCDROP_INLINE {
      return transform_kernel<W>({g[i], g[3 + i], g[6 + i]});
    });
    MCDROP_UNROLL
    for (Index row = 0; row < 6; ++row) {
      store_line(transform_kernel<W>({columns[0][row], columns[1][row], columns[2][row]}), out + 6 * row * to.pitch,
                 to.pitch);
    }
    out += W;
  }
}

}  // namespace mcdrop::cpu::winograd
