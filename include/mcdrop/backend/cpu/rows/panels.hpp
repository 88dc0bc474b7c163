#pragma once

// The loop that linear layers share in floats and in bytes. The weight comes in panels of 48 outputs, along which the
// vectors run, and a tile of rows meets one panel at a time. A row's result does not depend on the other rows.

#include <algorithm>
#include <array>
#include <functional>

#include "mcdrop/backend/cpu/functions.hpp"
#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/cpu/transpose.hpp"

namespace mcdrop::cpu {

inline constexpr Index panel_width = 3 * max_width;

inline Index panels_of(const LinearMap<float>& map) { return divide_up(map.outputs, panel_width); }

/// Writes one panel of the weight as (inputs, panel_width), with zeros for outputs past the last.
inline void pack_panel(const LinearMap<float>& map, Index panel, float* to) {
  const Index first = panel * panel_width, count = std::min(panel_width, map.outputs - first), inputs = map.inputs;
  if (count < panel_width) std::fill_n(to, inputs * panel_width, 0.0F);
  vectorised([=]<int W>() MCDROP_INLINE {
    for (Index k = 0; map.inputs_first && k < inputs; ++k) {
      const float* from = map.weight + k * map.outputs + first;
      generate<W>(to + k * panel_width, count, [=](Index i) MCDROP_INLINE { return Floats<W>::load(from + i); });
    }
    for (Index begin = 0; !map.inputs_first && begin < count; begin += W) {
      const Pitched<const float> rows{map.weight + (first + begin) * inputs, inputs};
      for (Index k = 0; k < inputs; k += 4) {
        transpose_four<W>([=](Index row) MCDROP_INLINE { return rows[row]; }, std::min<Index>(W, count - begin), k,
                          inputs, {to + begin, panel_width});
      }
    }
  });
}

/// Computes one tile's sums over `steps` steps, and prefetches from `fetched`, `stride` floats further at each step. It
/// is not inlined, so that it has all the registers. Step s takes the word word_of(s) of each row.
template <int W, int Vectors, Packing P, class WordOf>
[[gnu::noinline]] void multiply_panel_tile(const std::array<const float*, tile_rows<W>>& rows, const float* weights,
                                           Index steps, WordOf word_of, const float* fetched, Index stride,
                                           float* sums) {
  Instructions<W>::run([&]<int>() MCDROP_INLINE {
    product_tile<W, tile_rows<W>, Vectors, P>(
        steps,
        [=](Index step) MCDROP_INLINE {
          __builtin_prefetch(fetched + step * stride, 0, 2);
          return weights + word_of(step) * panel_width;
        },
        [&](int i, Index step) MCDROP_INLINE { return rows[i][word_of(step)]; },
        [=](int i, int j, const Floats<W>& sum) MCDROP_INLINE { sum.store(sums + i * panel_width + j * W); });
  });
}

/// Gives each step the word that a list names.
struct Listed {
  const Index* words;

  MCDROP_INLINE Index operator()(Index step) const { return words[step]; }
};

/// One panel's part of a product.
struct PanelWork {
  Index panel, steps;
  const float* weights;  ///< (steps, panel_width)
  const float* next;     ///< The weights that the next panel comes from, to be prefetched.
  Index begin, end;      ///< The range among the product's listed rows.
};

/// Multiplies rows by one panel. row(i) gives the `steps` words of the i-th listed row. finish(i)(column, sums) turns
/// sums into that row's outputs before the activation, and ahead(i, column) may prefetch what `finish` will read.
template <int W, Packing P, class Row, class Ahead, class Finish>
MCDROP_INLINE inline void multiply_panel(const RowProduct<float>& product, const PanelWork& work, Row row, Ahead ahead,
                                         Finish finish) {
  constexpr int height = tile_rows<W>;
  const Index first = work.panel * panel_width, count = std::min(panel_width, product.map.outputs - first);
  const Index tiles = divide_up(work.end - work.begin, height) * divide_up(count, 3 * W);
  const Index fetched_per_step = std::min<Index>(divide_up(panel_width, tiles), max_width);
  const float* fetched = work.next;
  alignas(64) float sums[height * panel_width];
  for (Index top = work.begin; top < work.end; top += height) {
    const Index rows = std::min<Index>(height, work.end - top);
    const auto factors = unrolled<height>([&](Index i) MCDROP_INLINE { return row(top + std::min(i, rows - 1)); });
    // Prefetch what the next tile reads and writes. The last tile is followed by the first tile of the next panel.
    const bool is_last = top + height >= work.end;
    const Index next = is_last ? work.begin : top + height,
                left = is_last && first + count < product.map.outputs ? first + count : first;
    for (Index i = next; i < std::min(next + height, work.end); ++i) {
      for (Index column = left; column < std::min(left + panel_width, product.map.outputs); column += max_width) {
        __builtin_prefetch(product.y[product.rows[i]] + column, 1), ahead(i, column);
      }
    }
    for_each_tile<W>(round_up(count, W), [&]<int Vectors>(Index column) MCDROP_INLINE {
      const auto multiply = [&](Index steps, auto word_of) MCDROP_INLINE {
        multiply_panel_tile<W, Vectors, P>(factors, work.weights + column, steps, word_of, fetched, fetched_per_step,
                                           sums + column);
      };
      if constexpr (P == Packing::floats) {
        if (product.kept) multiply(std::ssize(product.kept->inputs), Listed{product.kept->inputs.data()});
      }
      if (!product.kept) multiply(work.steps, std::identity());
      fetched += work.steps * fetched_per_step;
    });
    const auto write = [&](auto activate) MCDROP_INLINE {
      for (Index i = 0; i < rows; ++i) {
        float* out = product.y[product.rows[top + i]] + first;
        float* before = P != Packing::floats || !product.before_activation.data
                            ? nullptr
                            : product.before_activation[product.rows[top + i]] + first;
        const auto output = finish(top + i);
        for_each_vector<W>(count, [&](Index j, Index lanes) MCDROP_INLINE {
          const Floats<W> y = output(first + j, Floats<W>::load(sums + i * panel_width + j));
          if (before) y.store(before + j, lanes);
          activate(y).store(out + j, lanes);
        });
      }
    };
    // GELU and ReLU are common enough to be applied in registers.
    using elementwise::Unary;
    const std::optional<Unary>& f = product.activation;
    if (f && f->kind == Unary::gelu) {
      write([](const Floats<W>& x) MCDROP_INLINE { return Functions<W>::of({Unary::gelu}, x); });
    } else if (f && f->kind == Unary::clamp && f->a == 0 && f->b == HUGE_VAL) {
      write([](const Floats<W>& x) MCDROP_INLINE { return max(Floats<W>(), x); });
    } else {
      write([](const Floats<W>& x) MCDROP_INLINE { return x; });
      for (Index i = 0; f && i < rows; ++i) {
        float* out = product.y[product.rows[top + i]] + first;
        evaluate(*f, out, count, out);
      }
    }
  }
}

/// Calls job(panel, begin, end) in parallel for every panel and block of rows. A block is small enough to stay in
/// cache.
template <class Job>
void for_each_panel(const RowProduct<float>& product, Index steps, Job job) {
  const Index rows = std::ssize(product.rows), panels = panels_of(product.map), blocks = divide_up(rows, 512);
  if (rows == 0) return;
  const Index height = round_up(divide_up(rows, blocks), tile_rows<max_width>);
  run_parts(parts_for(blocks * panels, height * steps), blocks * panels, [&](int, Index begin, Index end) {
    for (Index item = begin; item < end; ++item) {
      const Index top = item / panels * height;
      job(item % panels, top, std::min(top + height, rows));
    }
  });
}

}  // namespace mcdrop::cpu
