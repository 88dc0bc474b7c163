#pragma once

// Any convolution by its definition, in floats or in 8 bits. For each band it packs the input with its pending steps
// applied, and then goes through the packed line in register tiles. It computes only kept channels.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/direct/products.hpp"
#include "mcdrop/backend/cpu/direct/strips.hpp"

namespace mcdrop::cpu::direct {

/// Its results do not depend on the number of threads: the bands are fixed, and are summarised in their order.
class Convolution {
 public:
  Convolution(const Value<float>& x, const Filter<const float>& filter, bool transposed, const Output<float>& y)
      : x_(x),
        y_(y),
        planes_(filter.rounded ? divide_up(x_.count(), 4) : x_.count()),
        layout_(filter.window, extent_of(x.shape, filter.window), extent_of(y.shape, filter.window), transposed,
                planes_),
        products_(layout_, x_, filter, transposed, y) {
    for (Index n = 0; filter.rounded && n < x.shape.batch(); ++n) {
      const float step = scales_.emplace_back(x, x_, n).step;
      if (filter.input_step) *filter.input_step = std::max(*filter.input_step, step);
    }
    for (Index n = 0; y.dropout && n < x.shape.batch(); ++n)
      masks_.push_back(y.dropout->draws.mask(y.dropout->site, n));
  }

  /// Fills y, with its ranges and the statistics of each example.
  void run() {
    const Index bands = layout_.bands(), items = y_.shape.batch() * bands;
    if (y_.statistics || y_.ranges) summaries_.resize(items * y_.planes());
    // Threads take whole bands if there are enough to go round, and otherwise share each one.
    const int parts = items >= 4 * threads() || items % threads() == 0 ? parts_for(items, work_of_band()) : 1;
    run_parts(parts, items, [&](int, Index begin, Index end) {
      for (Index item = begin; item < end; ++item) run_band(item / bands, item % bands);
    });
    for (Index n = 0; !summaries_.empty() && n < y_.shape.batch(); ++n) {
      for (Index k = 0; k < y_.planes(); ++k) {
        Summary whole;
        for (Index band = 0; band < bands; ++band) whole.add(summaries_[(n * bands + band) * y_.planes() + k]);
        whole.write(y_, n, k);
      }
    }
  }

 private:
  /// A kernel of one tap sees no neighbours, so its planes may as well be lines.
  static Extent extent_of(const Shape& shape, const Window& window) {
    return window == Window{.groups = window.groups} ? Extent{1, 1, shape.plane_size()} : shape.extent();
  }

  Index work_of_band() const { return volume(layout_.band(0).count) * y_.planes() * (products_.steps() / 16 + 1); }

  void run_band(Index example, Index number) {
    const Layout::Band band = layout_.band(number);
    const InputScale* scale = scales_.empty() ? nullptr : &scales_[example];
    float* packed = scratch<Convolution>(planes_ * layout_.plane_pitch);
    const Packer packer(layout_, band, x_, example, scale);
    run_parts(parts_for(planes_, layout_.plane_pitch), planes_, [&](int, Index begin, Index end) {
      for (Index k = begin; k < end; ++k) packer.pack(k, packed + k * layout_.plane_pitch);
    });

    const auto finishes = products_.finishes(scale);
    const Index blocks = std::ssize(products_.blocks());
    Summary* summaries = summaries_.empty() ? nullptr : &summaries_[(example * layout_.bands() + number) * y_.planes()];
    run_parts(parts_for(blocks, work_of_band() / blocks), blocks, [&](int, Index begin, Index end) {
      write_band(example, band, packed, products_.blocks().subspan(begin, end - begin), finishes.data(), summaries);
    });
  }

  /// One block of outputs after another goes through a strip. Its weights then stay in the first-level cache, and few
  /// planes are written at a time, which matters where they lie a power of two apart.
  void write_band(Index example, const Layout::Band& band, const float* packed, std::span<const Products::Block> blocks,
                  const Products::Finish* finishes, Summary* summaries) const {
    constexpr Index pitch = Products::tile_pitch, tile_size = Products::max_rows * pitch;
    const Index size = y_.shape.plane_size(), phases = layout_.phases()[2], positions = products_.strip_positions();
    float* tiles = scratch<Strips>((phases + 1) * tile_size);
    Strips strips(layout_, band, vector_width());
    for (Index begin = strips.written(); strips.next(positions); begin = strips.written()) {
      for (const Products::Block& block : blocks) {
        float* planes = y_.plane(example, block.first);
        for (const Strips::Tile& tile : strips.tiles()) {
          const float* data = packed + tile.start;
          if (tile.straight >= 0) {
            products_.multiply(block, 0, data, finishes, planes + tile.straight, size, tile.length);
            continue;
          }
          for (Index x = 0; x < phases; ++x) {
            products_.multiply(block, tile.phase + x, data, finishes, tiles + x * tile_size, pitch, tile.length);
          }
          store(tiles, block.rows, strips.moves_of(tile), planes, size);
        }
        for (Index row = 0, count = strips.written() - begin; row < block.rows && count > 0; ++row) {
          float* written = planes + row * size + begin;
          if (y_.dropout) drop(example, y_.channels[block.first + row] * size + begin, written, count);
          if (summaries) summaries[block.first + row].add(written, count, y_);
        }
      }
    }
  }

  /// Copies the rows of a tile to their planes. There is a tile for each phase along the last axis.
  void store(const float* tiles, Index rows, std::span<const Strips::Move> moves, float* planes, Index size) const {
    constexpr Index pitch = Products::tile_pitch, tile_size = Products::max_rows * pitch;
    const Index step = layout_.axes[2].output_step, phases = layout_.phases()[2];
    float* interleaved = step == 1 ? nullptr : scratch<Strips::Move>(rows * step * pitch);
    vectorised([&]<int W>() MCDROP_INLINE {
      using F = Floats<W>;
      for (Index row = 0; step > 1 && row < rows; ++row) {
        const float* from = tiles + row * pitch;
        float* to = interleaved + row * step * pitch;
        for (Index i = 0; step == 2 && i < 3 * W; i += W)
          store_registers(zip(F::load(from + i), F::load(from + tile_size + i)), to + 2 * i, W);
        for (Index i = 0; step > 2 && i < 3 * W; ++i) {
          for (Index phase = 0; phase < phases; ++phase) to[i * step + phase] = from[phase * tile_size + i];
        }
      }
      const Index from_pitch = step * pitch, to_pitch = size, count = rows, ahead = 2 * step * step * pitch;
      for (const Strips::Move move : moves) {
        const float* from = (step == 1 ? tiles : interleaved) + move.from;
        float* to = planes + move.to;
        for (Index row = 0; row < count; ++row, from += from_pitch, to += to_pitch) {
          __builtin_prefetch(to + ahead, 1, 2);
          F::load(from).store(to, move.count);
        }
      }
    });
  }

  /// Applies the dropout that y asks for to `count` elements, from that unit of the mask on.
  void drop(Index example, Index unit, float* elements, Index count) const {
    const MaskedPlane dropped{
        {elements, {.scale = static_cast<float>(y_.dropout->site.gain())}}, &masks_[example], unit};
    vectorised([&]<int W>() MCDROP_INLINE { dropped.copy<W>(0, count, elements); });
  }

  MaskedPlanes x_;
  const Output<float>& y_;
  Index planes_;  // The number of packed planes.
  Layout layout_;
  Products products_;
  std::vector<InputScale> scales_;  // One for each example, in 8 bits.
  std::vector<Mask> masks_;         // One for each example, if y asks for dropout.
  std::vector<Summary> summaries_;  // (examples, bands, kept outputs), if y asks for any.
};

}  // namespace mcdrop::cpu::direct
