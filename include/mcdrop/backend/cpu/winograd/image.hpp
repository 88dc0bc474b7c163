#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/image_transforms.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu::winograd {

/// The scheme for 3x3 kernels on images that keep their size. It has the members that convolution.hpp asks for.
struct ImageScheme {
  static bool applies(const Window& window, const Shape& x) {
    return x.spatial_rank() == 2 && window == Window{.kernel = {1, 3, 3}, .padding = {0, 1, 1}};
  }

  static constexpr Index points() { return 36; }
  static constexpr Index taps() { return 9; }

  template <int W>
  MCDROP_INLINE static void transform_kernel(const float* taps, Index stride, Matrices to) {
    const auto columns = unrolled<3>([&](Index column) MCDROP_INLINE {
      return kernel_transform(load_registers<W, 3>(taps + column * stride, 3 * stride));
    });
    MCDROP_UNROLL
    for (Index row = 0; row < 6; ++row) store_registers(kernel_transform(across(columns, row)), to[6 * row], to.pitch);
  }

  template <int W>
  MCDROP_INLINE static void restore_kernel(Matrices from, float* taps) {
    const auto columns = unrolled<6>([&](Index column) MCDROP_INLINE {
      return kernel_gradient_transform(load_registers<W, 6>(from[column], 6 * from.pitch));
    });
    MCDROP_UNROLL
    for (Index row = 0; row < 3; ++row)
      store_registers(kernel_gradient_transform(across(columns, row)), taps + 3 * row * W, W);
  }

  static void transform_inputs(const Tiles& x, Matrices to) { transform_tiles<InputTransform>(x, to); }
  static void transform_gradients(const Tiles& dy, Matrices to) { transform_tiles<GradientTransform>(dy, to); }

  template <int W>
  MCDROP_INLINE static void restore_outputs(Matrices from, float bias, float* pixels) {
    const auto columns = unrolled<6>([&](Index column) MCDROP_INLINE {
      auto m = load_registers<W, 6>(from[column], 6 * from.pitch);
      if (column == 1) m[1] = m[1] + bias;  // The point (1, 1) reaches every pixel with the factor 1.
      return output_transform(m);
    });
    MCDROP_UNROLL
    for (Index row = 0; row < 4; ++row) {
      store_registers(transpose_quads(output_transform(across(columns, row))), pixels + row * strip_pitch, W);
    }
  }

 private:
  /// One row of a matrix that is held as its columns.
  template <int W, std::size_t Rows, std::size_t Columns>
  MCDROP_INLINE static Registers<W, Columns> across(const std::array<Registers<W, Rows>, Columns>& columns, Index row) {
    return unrolled<Columns>([&](Index column) MCDROP_INLINE { return columns[column][row]; });
  }

  /// The six rows of a span, with their pending steps, transformed down the columns into the strip.
  /// The same pixels of the plane at `upcoming` are fetched meanwhile.
  template <class Transform, int W>
  MCDROP_INLINE static void read_span(const host::Plane<float>& plane, const float* upcoming, const Block& block,
                                      const Block::Span& span, float* strip) {
    const Reader<W> in(plane);
    const Index width = block.tiling.width, height = block.tiling.height, top = span.top - 1;
    const Index begin = std::max<Index>(span.begin - W, 0), end = std::min(span.end + 1, width);
    const bool inner = top >= 0 && top + 6 <= height;
    strip += span.to_strip;
    const auto column = [&](Index x, bool whole) MCDROP_INLINE {
      const auto pixels = unrolled<6>([&](Index r) MCDROP_INLINE {
        if (!whole && (top + r < 0 || top + r >= height)) return Floats<W>();
        const Index at = (top + r) * width + x;
        __builtin_prefetch(upcoming + at);
        return whole ? in(at) : in(at).first(width - x);
      });
      store_registers(Transform::of(pixels), strip + x, strip_pitch);
    };
    Index x = begin;
    for (const Index last = std::min(end - 1, width - W); inner && x <= last; x += W) column(x, true);
    for (; x < end; x += W) column(x, false);
  }

  /// The 6x6 pixels round each tile, transformed down the columns and then along the rows.
  template <class Transform>
  static void transform_tiles(const Tiles& source, Matrices to) {
    float* strip = scratch_strip();
    vectorised([&, to, strip]<int W>() MCDROP_INLINE {
      const Planes& x = source.planes;
      const Block& block = source.block;
      const Index tiles = block.tiles, end = source.end;
      for (Index c = source.begin; c < end; ++c) {
        for (const auto& span : block.spans) {
          read_span<Transform, W>(x(span.example, c), x(span.example, std::min(c + 2, end - 1)).data, block, span,
                                  strip);
        }
        for (Index row = 0; row < 6; ++row) {
          float* line = strip + row * strip_pitch;
          block.clear_spare_tiles<W>(line);
          for (Index tile = 0; tile < tiles; tile += W) {
            const float* pixels = line + 4 * tile;
            const auto d = transpose_quads(load_registers<W, 4>(pixels, W));
            const auto left = from_neighbour<-1, W>(d[3], pixels[-1]).masked(&block.has_left[tile]);
            const auto right = from_neighbour<1, W>(d[0], pixels[4 * W]).masked(&block.has_right[tile]);
            store_registers(Transform::template of<W>({left, d[0], d[1], d[2], d[3], right}),
                            to[6 * row] + c * tiles + tile, to.pitch);
          }
        }
      }
    });
  }
};

}  // namespace mcdrop::cpu::winograd
