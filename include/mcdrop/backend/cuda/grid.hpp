#pragma once

// How a kernel's work is shared among threads. Every kernel runs over planes of positions.

#include <algorithm>
#include <bit>
#include <cstddef>

#include "mcdrop/core/portable.hpp"
#include "mcdrop/core/shape.hpp"

MCDROP_PORTABLE(
    cuda_grid, namespace mcdrop::cuda {
      inline constexpr int block_size = 256, warp_size = 32;

      inline int lesser(int a, int b) { return a < b ? a : b; }
      inline int greater(int a, int b) { return a < b ? b : a; }

      /// Divides numbers from 0 to below 2^31 by a multiplication (Granlund and Montgomery 1994): a GPU has no divider.
      struct Divisor {
        int value, shift = 31;
        unsigned factor;

        Divisor(long divisor = 1) : value(int(divisor)) {
          while ((1L << (shift - 31)) < divisor) ++shift;
          factor = unsigned((1L << shift) / divisor + 1);
        }

        friend int operator/(int n, const Divisor& d) { return int(1UL * unsigned(n) * d.factor >> d.shift); }
        friend int operator%(int n, const Divisor& d) { return n - n / d * d.value; }
      };

      struct Point {
        int z, y, x;
      };

      /// The positions of a plane.
      struct Box {
        Divisor height, width;

        Point point(int index) const { return {index / width / height, index / width % height, index % width}; }
        int index(int z, int y, int x) const { return (z * height.value + y) * width.value + x; }
      };

      /// Each of `planes` of `size` positions is cut into `parts` of `span`. A group of threads takes each part.
      struct Grid {
        int planes, size, span;
        Divisor parts;
        int lane_bits;  ///< A group has 2^lane_bits threads, and at most a warp.
      };

      /// What a reduction adds up.
      struct Sums {
        double first, second;

        void operator+=(const Sums& other) {
          first += other.first;
          second += other.second;
        }
      };

      /// A thread's place in its group. Neighbouring lanes take neighbouring positions, so that loads coalesce.
      struct Thread {
        int lanes, lane, plane, part, first, end;

        Thread(const Grid& grid, unsigned index) : lanes(1 << grid.lane_bits), lane(int(index) & (lanes - 1)) {
          const int number = int(index >> grid.lane_bits);
          plane = number / grid.parts;
          part = number % grid.parts;
          first = part * grid.span + lane;
          end = lesser((part + 1) * grid.span, grid.size);
        }

        /// visit(position) for this thread's positions.
        template <class Visit>
        void for_each(Visit visit) const {
          for (int i = first; i < end; i += lanes) visit(i);
        }

        /// use(position, load(position)) for the same. Four loads are in flight at once, provided `load` has no branch.
        template <class Load, class Use>
        void stream(Load load, Use use) const {
          int i = first;
          for (; i + 3 * lanes < end; i += 4 * lanes) {
            const auto a = load(i), b = load(i + lanes), c = load(i + 2 * lanes), d = load(i + 3 * lanes);
            use(i, a);
            use(i + lanes, b);
            use(i + 2 * lanes, c);
            use(i + 3 * lanes, d);
          }
          for (; i < end; i += lanes) use(i, load(i));
        }

        template <class Load>
        void fill(float* out, Load load) const {
          stream(load, [&](int i, float value) { out[i] = value; });
        }

        template <class Load>
        Sums total(Load load) const {
          Sums result{};
          stream(load, [&](int, const Sums& term) { result += term; });
          return result;
        }
      };
    })

namespace mcdrop::cuda {

/// The most elements in one array, since kernels and cuDNN count in 32 bits.
inline constexpr Index max_elements = 2'000'000'000;

/// A grid over `planes` planes of `size` positions, in which a thread takes up to `each` positions.
inline Grid make_grid(Index planes, Index size, Index each = 8) {
  const int lane_bits = std::bit_width(static_cast<std::size_t>(std::min<Index>(size, warp_size) - 1));
  const Index span = std::min(each << lane_bits, size);
  return {int(planes), int(size), int(span), divide_up(size, span), lane_bits};
}

/// Positions for each thread, in kernels that read several for each.
inline constexpr Index stencil_positions = 4;

inline Box box_of(const Shape& shape) { return {shape.extent()[1], shape.extent()[2]}; }

inline Index group_count(const Grid& grid) { return Index{grid.planes} * grid.parts.value; }
inline Index block_count(const Grid& grid) { return divide_up(group_count(grid) << grid.lane_bits, block_size); }

}  // namespace mcdrop::cuda
