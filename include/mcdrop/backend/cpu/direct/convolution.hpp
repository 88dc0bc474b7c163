#pragma once

// Any convolution by its definition, in floats or in 8 bits. For each band it packs the input with its pending steps
// applied, and then goes through the packed line in register tiles. It computes only kept channels.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/direct/products.hpp"

namespace mcdrop::cpu::direct {

/// Goes through the positions of a band in tiles, and says where in the output each piece of a tile belongs.
class Tiles {
 public:
  /// A copy of up to one vector from a tile's row, in which the phases along the last axis are interleaved.
  struct Move {
    Index from, to, count;
  };

  Tiles(const Layout& layout, const Layout::Band& band, Index width)
      : layout_(layout),
        band_(band),
        width_(width),
        by_rows_(band.count[2] > width && 16 * round_up(band.count[2], width) <= 17 * layout.pitch[1]) {}

  /// Moves on to the next tile, which starts at the first position that is not done. False if there is none.
  bool next() {
    pieces_.clear();
    if (at_[0] == band_.count[0]) return false;
    start_ = offset();
    // A row's last tile is not to be a single vector.
    const Index left = band_.count[2] - at_[2];
    const Index end = start_ + (!by_rows_            ? 3 * width_
                                : left <= 3 * width_ ? left
                                : left <= 4 * width_ ? 2 * width_
                                                     : 3 * width_);
    while (at_[0] < band_.count[0] && offset() < end) {
      const Index count = std::min(band_.count[2] - at_[2], end - offset());
      pieces_.push_back({at_, offset() - start_, count});
      at_[2] += count;
      for (int axis = 2; axis > 0 && at_[axis] == band_.count[axis]; --axis) at_[axis] = 0, ++at_[axis - 1];
    }
    return true;
  }

  Index start() const { return start_; }
  /// The positions that the tile spans in the packed line.
  Index length() const { return pieces_.back().from + pieces_.back().count; }

  /// Where in a plane the tile starts, if it is one straight run of the output.
  std::optional<Index> straight() const {
    const auto& [depth, height, width] = layout_.axes;
    if (pieces_.size() > 1 || depth.output_step * height.output_step * width.output_step > 1) return std::nullopt;
    const Extent& at = pieces_.front().at;
    return (output(0, at) * height.outputs + output(1, at)) * width.outputs + output(2, at);
  }

  /// The moves of this tile for the output phases z and y along the first two axes.
  std::span<const Move> moves(Index z, Index y) {
    const auto& [depth, height, width] = layout_.axes;
    moves_.clear();
    for (const auto& [at, from, count] : pieces_) {
      const Index slice = output(0, at) + z, row = output(1, at) + y, column = output(2, at);
      if (slice >= depth.outputs || row >= height.outputs) continue;
      const Index length = std::min(count * width.output_step, width.outputs - column);
      const Index to = (slice * height.outputs + row) * width.outputs + column;
      for (Index i = 0; i < length; i += width_)
        moves_.push_back({from * width.output_step + i, to + i, std::min(width_, length - i)});
    }
    return moves_;
  }

  /// All of the band's output before this element of a plane has been written.
  Index written() const {
    Extent at = at_;
    if (at[0] == band_.count[0]) at = {}, at[layout_.banded] = band_.count[layout_.banded];
    Index element = 0;
    bool whole = true;  // Past an axis with phases, the outputs are not written in order.
    for (int axis = 0; axis < 3; ++axis) {
      const Axis& along = layout_.axes[axis];
      element = element * along.outputs + (whole ? std::min(output(axis, at), along.outputs) : 0);
      whole &= along.taps.size() == 1;
    }
    return element;
  }

 private:
  /// Positions of a tile that lie in one row.
  struct Piece {
    Extent at;
    Index from, count;
  };

  Index offset() const { return at_[0] * layout_.pitch[0] + at_[1] * layout_.pitch[1] + at_[2]; }
  Index output(int axis, const Extent& at) const {
    return (band_.first[axis] + at[axis]) * layout_.axes[axis].output_step;
  }

  const Layout& layout_;
  Layout::Band band_;
  Index width_, start_ = 0;
  bool by_rows_;  // Rows fill their vectors so well that no tile need go on into the next.
  Extent at_{};
  std::vector<Piece> pieces_;
  std::vector<Move> moves_;
};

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
    for (Index n = 0; filter.rounded && n < x.shape.batch(); ++n) scales_.emplace_back(x, x_, n);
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
      write_band(band, packed, products_.blocks().subspan(begin, end - begin), finishes.data(), y_.plane(example, 0),
                 summaries);
    });
  }

  void write_band(const Layout::Band& band, const float* packed, std::span<const Products::Block> blocks,
                  const Products::Finish* finishes, float* first_plane, Summary* summaries) const {
    constexpr Index pitch = Products::tile_pitch, summarised_together = 1024;
    const Extent phases = layout_.phases();
    const Index size = y_.shape.plane_size(), first = blocks.front().first,
                end = blocks.back().first + blocks.back().rows;
    const Index tile_size = (end - first) * pitch;
    float *tile = scratch<Tiles>((phases[2] + 1) * tile_size), *planes = first_plane + first * size;
    Tiles tiles(layout_, band, vector_width());
    Index summarised = tiles.written();
    const auto summarise = [&] {
      const Index begin = std::exchange(summarised, tiles.written());
      for (Index k = first; summaries && k < end; ++k) {
        summaries[k].add(first_plane + k * size + begin, summarised - begin, y_);
      }
    };
    while (tiles.next()) {
      const float* data = packed + tiles.start();
      if (const auto at = tiles.straight()) {
        products_.multiply(blocks, 0, data, finishes, {planes + *at, size, tiles.length()});
      } else {
        host::for_each_position({phases[0], phases[1], 1}, [&](const Extent& phase, Index number) {
          for (Index x = 0; x < phases[2]; ++x) {
            products_.multiply(blocks, number * phases[2] + x, data, finishes,
                               {tile + x * tile_size, pitch, tiles.length()});
          }
          store(tile, end - first, tiles.moves(phase[0], phase[1]), planes, size);
        });
      }
      if (tiles.written() - summarised >= summarised_together) summarise();
    }
    summarise();
  }

  /// Copies the rows of a tile to their planes. There is a tile for each phase along the last axis.
  void store(const float* tile, Index rows, std::span<const Tiles::Move> moves, float* plane, Index size) const {
    constexpr Index pitch = Products::tile_pitch;
    const Index tile_size = rows * pitch, step = layout_.axes[2].output_step, phases = layout_.phases()[2];
    float* interleaved = step == 1 ? nullptr : scratch<Tiles::Move>(step * pitch);
    vectorised([&]<int W>() MCDROP_INLINE {
      using F = Floats<W>;
      for (Index row = 0; row < rows; ++row) {
        const float* from = tile + row * pitch;
        for (Index i = 0; step == 2 && i < 3 * W; i += W)
          store_registers(zip(F::load(from + i), F::load(from + tile_size + i)), interleaved + 2 * i, W);
        for (Index i = 0; step > 2 && i < 3 * W; ++i) {
          for (Index phase = 0; phase < phases; ++phase) interleaved[i * step + phase] = from[phase * tile_size + i];
        }
        if (step > 1) from = interleaved;
        float* to = plane + row * size;
        for (const Tiles::Move move : moves) {
          __builtin_prefetch(to + move.to + 2 * step * pitch, 1, 2);
          F::load(from + move.from).store(to + move.to, move.count);
        }
      }
    });
  }

  MaskedPlanes x_;
  const Output<float>& y_;
  Index planes_;  // The number of packed planes.
  Layout layout_;
  Products products_;
  std::vector<InputScale> scales_;  // One for each example, in 8 bits.
  std::vector<Summary> summaries_;  // (examples, bands, kept outputs), if y asks for any.
};

}  // namespace mcdrop::cpu::direct
