#pragma once

// A linear layer in 8 bits, as y = y0 + W8 round(x - x0), where x0 and y0 are those of one pass in floats.
//
// Trained transformers have outlying channels that would take up all of the 8 bits. But every pass shares them, so the
// deviation x - x0 holds only the dropout's own noise, and the error of rounding it is a small share of that noise.

#include <cmath>
#include <cstdint>
#include <vector>

#include "mcdrop/backend/cpu/rows/panels.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop::cpu {

/// Inputs come in blocks of 64, which fill 16 words: word i holds the inputs i, i + 16, i + 32 and i + 48.
inline constexpr Index block_inputs = 4 * max_width;

/// The lowest bytes of four vectors, to each of which `rounding_offset` has been added.
template <int W>
MCDROP_INLINE inline Floats<W> as_bytes(const Registers<W, 4>& four) {
  using F = Floats<W>;
  const auto bits = [&](int j) MCDROP_INLINE {
    return F(reinterpret_cast<typename F::Native>((reinterpret_cast<typename F::Words>(four[j].v) & 0xffU) << 8 * j));
  };
  const auto both = [](const F& a, const F& b) MCDROP_INLINE {
    return F(reinterpret_cast<typename F::Native>(reinterpret_cast<typename F::Words>(a.v) |
                                                  reinterpret_cast<typename F::Words>(b.v)));
  };
  return both(both(bits(0), bits(1)), both(bits(2), bits(3)));
}

/// A weight rounded to unsigned bytes (the signed value plus 128), in panels. Each input's weights are divided by their
/// norm, and its deviations multiplied by it, so that an input's share of the 8-bit range matches its effect on the
/// output.
struct RoundedPanels {
  Index words;  ///< The 32-bit words in one input row, and in one output's weights.
  Tensor<float> norms, scales, panels;

  explicit RoundedPanels(const LinearMap<float>& map)
      : words(round_up(map.inputs, block_inputs) / 4),
        norms(Shape{4 * words}),
        scales(Shape{panels_of(map) * panel_width}),
        panels(Shape{panels_of(map), words, panel_width}) {
    Tensor<float> floats({4 * words, panel_width});
    for (Index panel = 0; panel < panels_of(map); ++panel) {
      pack_panel(map, panel, floats.data());
      for (Index k = 0; k < map.inputs; ++k) {
        const auto row = load_registers<4, panel_width / 4>(&floats[k * panel_width], 4);
        Floats<4> squares;
        for (const Floats<4>& some : row) squares = mul_add(some, some, squares);
        norms[k] += squares.sum();
      }
    }
    std::vector<float> inverses(4 * words);
    for (Index k = 0; k < map.inputs; ++k)
      norms[k] = std::sqrt(norms[k]), inverses[k] = norms[k] > 0 ? 1 / norms[k] : 0;
    for (Index panel = 0; panel < panels_of(map); ++panel) {
      pack_panel(map, panel, floats.data());
      vectorised([&]<int W>() MCDROP_INLINE {
        for (Index column = 0; column < panel_width; column += W)
          round_columns<W>(floats.data() + column, inverses.data(), panel, column);
      });
    }
  }

 private:
  template <int W>
  MCDROP_INLINE void round_columns(const float* floats, const float* inverses, Index panel, Index column) {
    using F = Floats<W>;
    const auto weight = [=](Index k) MCDROP_INLINE { return F::load(floats + k * panel_width) * inverses[k]; };
    F peak = 1e-30F;
    for (Index k = 0; k < 4 * words; ++k) peak = max(peak, max(weight(k), F() - weight(k)));
    (peak / 127.0F).store(&scales[panel * panel_width + column]);
    const F inverse = F(127.0F) / peak;
    for (Index word = 0; word < words; ++word) {
      const Index first = word / max_width * block_inputs + word % max_width;
      const auto four = unrolled<4>([&](Index j) MCDROP_INLINE {
        return mul_add(weight(first + j * max_width), inverse, rounding_offset + 128);
      });
      as_bytes(four).store(&panels[(panel * words + word) * panel_width + column]);
    }
  }
};

/// What turns a row's sums of bytes into its outputs.
struct RoundedRow {
  float step, excess;  ///< `excess` is what the weights' offset of 128 adds to each sum.
  const float* y0;
};

/// Writes a row's deviation as signed bytes within ±`levels`. `spare` has room for it in floats.
template <int W>
MCDROP_INLINE inline RoundedRow round_row(const float* x, const float* x0, Index inputs, const RoundedPanels& weights,
                                          float levels, float* spare, float* to) {
  using F = Floats<W>;
  const float* norms = weights.norms.data();
  const Index padded = 4 * weights.words;
  F peak = 1e-30F, total;
  for_each_vector<W>(inputs, [&](Index i, Index lanes) MCDROP_INLINE {
    const F deviation = ((F::load(x + i) - F::load(x0 + i)) * F::load(norms + i)).first(lanes);
    peak = max(peak, max(deviation, F() - deviation));
    deviation.store(spare + i);
  });
  for (Index i = round_up(inputs, W); i < padded; i += W) F().store(spare + i);
  const float step = peak.greatest() / levels;
  const F inverse = 1 / step;
  for (Index block = 0; block < padded; block += block_inputs) {
    for (Index i = 0; i < max_width; i += W) {
      const auto four = unrolled<4>([&](Index j) MCDROP_INLINE {
        return mul_add(F::load(spare + block + j * max_width + i), inverse, rounding_offset);
      });
      const auto level = [&](int j) MCDROP_INLINE { return four[j] - rounding_offset; };
      total = total + ((level(0) + level(1)) + (level(2) + level(3)));
      as_bytes(four).store(to + block / 4 + i);
    }
  }
  return {step, 128 * total.sum(), nullptr};
}

inline void multiply_deviations(const RowProduct<float>& product, const Deviation<float>& deviation) {
  const LinearMap<float>& map = product.map;
  const RoundedPanels& weights = deviation.rounded->get([&] { return RoundedPanels(map); });
  const Index count = std::ssize(product.rows), words = weights.words, size = words * panel_width;
  const Pitched<float> bytes{scratch<struct RoundedRows>(count * (words + max_width)), words + max_width};
  std::vector<RoundedRow> rounded(count);
  const bool small = multiplies_small_bytes();
  for_each_plane(1, count, 2 * map.inputs, [&]<int W>(Index, Index i) MCDROP_INLINE {
    const Index row = product.rows[i], anchor = row % deviation.rows;
    rounded[i] = round_row<W>(product.x[row], deviation.x0[anchor], map.inputs, weights, small ? 64 : 127,
                              scratch<RoundedRow>(4 * words), bytes[i]);
    rounded[i].y0 = deviation.y0[anchor];
  });
  for_each_panel(product, words, [&](Index panel, Index begin, Index end) {
    const float* panels = weights.panels.data();
    const PanelWork work{panel, words, panels + panel * size, panels + std::min(panel + 1, panels_of(map) - 1) * size,
                         begin, end};
    vectorised([=, rows = rounded.data(), scales = weights.scales.data()]<int W>() MCDROP_INLINE {
      using F = Floats<W>;
      const auto multiply = [&]<Packing P>() MCDROP_INLINE {
        multiply_panel<W, P>(
            product, work, [=](Index i) MCDROP_INLINE -> const float* { return bytes[i]; },
            [=](Index i, Index column) MCDROP_INLINE { __builtin_prefetch(rows[i].y0 + column); },
            [=](Index i) MCDROP_INLINE {
              return [scales, excess = F(rows[i].excess), step = F(rows[i].step), y0 = rows[i].y0](
                         Index column, const F& sums) MCDROP_INLINE {
                return mul_add((sums.from_integers() - excess) * step, F::load(scales + column), F::load(y0 + column));
              };
            });
      };
      if constexpr (W == 8) {
        if (small) return multiply.template operator()<Packing::small_bytes>();
      }
      if constexpr (W > 4) multiply.template operator()<Packing::bytes>();
    });
  });
}

}  // namespace mcdrop::cpu
