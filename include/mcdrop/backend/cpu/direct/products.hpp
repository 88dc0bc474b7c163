#pragma once

// The products of the direct convolution: which weight meets which packed word, and the loop that multiplies them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/direct/packing.hpp"
#include "mcdrop/backend/cpu/direct/rounded_weights.hpp"
#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/host/loops.hpp"

namespace mcdrop::cpu::direct {

class Products {
 public:
  /// The most positions in a tile, which is up to three vectors long.
  static constexpr Index tile_pitch = 3 * max_width;
  static constexpr Index max_rows = tile_rows<max_width>;

  struct Call;

  /// Kept outputs of one group, as many as a register tile has rows.
  struct Block {
    Index first, rows, group;
    std::array<const float*, max_rows> weights{};
    std::array<void (*)(const Call&), 2> kernels{};  ///< The loops for tiles of two vectors and of three.
  };

  /// Floats are read where they lie, so dropped channels cost nothing, not even a copy of the weights.
  Products(const Layout& layout, const Planes& x, const Filter<const float>& filter, bool transposed,
           const Output<float>& y)
      : filter_(filter), y_(y), phases_(volume(layout.phases())) {
    const Index groups = filter.window.groups, taps = volume(filter.window.kernel), all_inputs = x.shape().channels();
    const Index inputs = all_inputs / groups, outputs = y.shape.channels() / groups;
    const float* words = nullptr;
    if (filter.rounded) {
      rounded_ = &filter.rounded->get([&] { return RoundedWeights(filter.weight, outputs, inputs, taps, transposed); });
      words = rounded_->for_inputs(x.channels());
    }

    // Each packed plane belongs to a group, and has a place in an output's weights.
    std::vector<std::vector<Step>> planes(groups);
    const Index count = rounded_ ? divide_up(x.count(), 4) : x.count(),
                tap_pitch = rounded_ ? RoundedWeights::panel : 1;
    if (std::max(count * layout.plane_pitch, all_inputs * outputs * taps) > std::numeric_limits<std::int32_t>::max()) {
      fail<ShapeError>("convolution: a slice of shape ", x.shape(), " is too large; use sliding windows");
    }
    for (Index k = 0; k < count; ++k) {
      const Index channel = x.channels()[k], group = groups == 1 ? 0 : channel / inputs;
      const Index weight = rounded_ ? k * tap_pitch : transposed ? channel * outputs : channel - group * inputs;
      planes[group].push_back(step_at(k * layout.plane_pitch, weight * taps));
    }
    steps_.reserve(count * taps);
    host::for_each_position(layout.phases(), [&](const Extent& phase, Index) {
      std::vector<Step> own;
      layout.for_each_tap(phase, filter.window.kernel,
                          [&](Index tap, Index offset) { own.push_back(step_at(offset, tap * tap_pitch)); });
      for (const auto& group : planes) {
        for (const Step plane : group) {
          for (const Step tap : own) steps_.push_back({plane.data + tap.data, plane.weight + tap.weight});
        }
        ends_.push_back(std::ssize(steps_));
      }
    });

    const Index most = width_ == max_width ? max_rows : tile_rows<4>;
    for (Index first = 0, end = 0; first < y.planes(); first += blocks_.back().rows) {
      const Index group = y.channels[first] / outputs;
      while (end < y.planes() && y.channels[end] < (group + 1) * outputs) ++end;
      Block& block = blocks_.emplace_back(Block{first, divide_up(end - first, divide_up(end - first, most)), group});
      with_constant<1, max_rows>(block.rows, [&]<int Rows>() {
        block.kernels = rounded_ ? std::array{&multiply_tile<Rows, 2, true>, &multiply_tile<Rows, 3, true>}
                                 : std::array{&multiply_tile<Rows, 2, false>, &multiply_tile<Rows, 3, false>};
      });
      for (Index row = 0; row < block.rows; ++row) {
        const Index output = y.channels[first + row];
        block.weights[row] = rounded_ ? words + rounded_->offset_of(output, x.count())
                                      : filter.weight + (transposed ? output % outputs : output * inputs) * taps;
      }
    }
    if (rounded_) add_up_weights(words, x.count());
  }

  std::span<const Block> blocks() const { return blocks_; }
  Index steps() const { return std::ssize(steps_) / filter_.window.groups; }

  /// The length of a strip whose input stays in cache while one block after another reads it. Neighbouring taps read
  /// mostly the same words, but a kernel of one tap reads new ones at every step.
  Index strip_positions() const {
    constexpr Index ample_words = 1 << 16;
    const Index words = volume(filter_.window.kernel) == 1 ? 4 * steps() : steps() / 4;
    return std::clamp<Index>(ample_words / std::max<Index>(words, 1), 1, 1024);
  }

  /// What turns a sum of products into an output: scale * sum + shift.
  struct Finish {
    float scale, shift;
  };

  /// A Finish for each output phase and kept output. `input` is null for floats.
  std::vector<Finish> finishes(const InputScale* input) const {
    std::vector<Finish> all;
    all.reserve(phases_ * y_.planes());
    for (Index phase = 0; phase < phases_; ++phase) {
      for (const Index output : y_.channels) {
        const float bias = filter_.bias ? filter_.bias[output] : 0,
                    scale = input ? input->step * rounded_->scale(output) : 1;
        all.push_back({scale, input ? bias - scale * input->zero * totals_[phase * totals_pitch() + output] : bias});
      }
    }
    return all;
  }

  /// One product of every sum: the offsets of its packed word and of its weight.
  struct Step {
    std::int32_t data, weight;
  };

  struct Call {
    const std::array<const float*, max_rows>& weights;
    std::span<const Step> steps;
    const float* data;
    const Finish* finish;
    float* to;
    Index pitch, count;
  };

  /// One block's outputs of one phase, at `count` positions from `data` on. Their rows in `to` are `pitch` apart.
  void multiply(const Block& block, Index phase, const float* data, const Finish* finishes, float* to, Index pitch,
                Index count) const {
    const Call call{
        block.weights, steps_of(phase, block.group), data, finishes + phase * y_.planes() + block.first, to, pitch,
        count};
    block.kernels[count > 2 * width_ ? 1 : 0](call);
  }

 private:
  static Step step_at(Index data, Index weight) {
    return {static_cast<std::int32_t>(data), static_cast<std::int32_t>(weight)};
  }

  std::span<const Step> steps_of(Index phase, Index group) const {
    const Index list = phase * filter_.window.groups + group;
    return {steps_.data() + ends_[list], steps_.data() + ends_[list + 1]};
  }

  /// Each shape of tile is a function of its own, since its inner loop needs every register.
  template <int Rows, int Vectors, bool Bytes>
  static void multiply_tile(const Call& call) {
    vectorised([&call]<int W>() MCDROP_INLINE {
      if constexpr (Rows <= tile_rows<W> && (!Bytes || W > 4)) {
        const auto rows = unrolled<Rows>([&](Index row) MCDROP_INLINE { return call.weights[row]; });
        const Step* steps = call.steps.data();
        product_tile<W, Rows, Vectors, Bytes ? Packing::bytes : Packing::floats>(
            std::ssize(call.steps), [=, data = call.data](Index i) MCDROP_INLINE { return data + steps[i].data; },
            [=](int row, Index i) MCDROP_INLINE { return rows[row][steps[i].weight]; },
            [&](int row, int j, const Floats<W>& sum) MCDROP_INLINE {
              const auto result =
                  mul_add(Bytes ? sum.from_integers() : sum, call.finish[row].scale, call.finish[row].shift);
              float* at = call.to + row * call.pitch + j * W;
              __builtin_prefetch(at + 2 * tile_pitch, 1, 2);
              j < 2 && Vectors == 3 ? result.store(at) : result.store(at, std::max<Index>(call.count - j * W, 0));
            });
      }
    });
  }

  Index totals_pitch() const { return round_up(y_.shape.channels(), RoundedWeights::panel); }

  /// The byte that stands for 0 adds itself times the sum of an output's weights, which must be taken off again.
  void add_up_weights(const float* words, Index inputs) {
    totals_.resize(phases_ * totals_pitch());
    vectorised([&]<int W>() MCDROP_INLINE {
      if constexpr (W > 4) {
        const Floats<W> ones = std::bit_cast<float>(0x01010101U);
        for (Index i = 0; i < std::ssize(totals_); i += W) {
          const float* weights = words + rounded_->offset_of(i % totals_pitch(), inputs);
          const auto steps = steps_of(i / totals_pitch(), 0);
          Registers<W, 4> totals;  // Four in turn, so that no addition waits for the last.
          for (std::size_t first = 0; first < steps.size(); first += 4) {
            MCDROP_UNROLL
            for (std::size_t j = 0; j < 4; ++j) {
              if (first + j < steps.size())
                totals[j].template add_products<Packing::bytes>(ones,
                                                                Floats<W>::load(weights + steps[first + j].weight));
            }
          }
          (totals[0].from_integers() + totals[1].from_integers() + totals[2].from_integers() +
           totals[3].from_integers())
              .store(&totals_[i]);
        }
      }
    });
  }

  const Filter<const float>& filter_;
  const Output<float>& y_;
  Index phases_, width_ = vector_width();
  const RoundedWeights* rounded_ = nullptr;
  std::vector<Step> steps_;
  std::vector<Index> ends_{0};  // The steps of each output phase and group lie between two of these.
  std::vector<Block> blocks_;
  std::vector<float> totals_;  // The sum of the rounded weights, for each output phase and output.
};

}  // namespace mcdrop::cpu::direct
