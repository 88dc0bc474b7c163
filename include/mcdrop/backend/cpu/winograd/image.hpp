#pragma once

#include <algorithm>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/winograd/image_transforms.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu::winograd {

/// The scheme for 3x3 kernels on images that keep their size. It has the members that convolution.hpp asks for.
/// On a volume it works slice by slice, and the three layers of a 3x3x3 kernel count as three times the inputs.
class ImageScheme {
 public:
  /// With very few channels, three transforms of each slice cost more than they save.
  static bool applies(const Window& window, const Shape& x, const Shape& y) {
    const bool deep = window == Window{.kernel = {3, 3, 3}, .padding = {1, 1, 1}};
    return x.spatial_rank() >= 2 && (window == Window{.kernel = {1, 3, 3}, .padding = {0, 1, 1}} ||
                                     (deep && std::min(x.channels(), y.channels()) >= 8));
  }

  explicit ImageScheme(const Window& window) : layers_(window.kernel[0]) {}

  Index layers() const { return layers_; }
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

  void transform_inputs(const Tiles& x, Matrices to) const { transform_tiles<InputTransform>(x, layers_, to); }
  static void transform_gradients(const Tiles& dy, Matrices to) { transform_tiles<GradientTransform>(dy, 1, to); }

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
  static void transform_tiles(const Tiles& source, Index layers, Matrices to) {
    float* strip = scratch_strip();
    vectorised([&, layers, to, strip]<int W>() MCDROP_INLINE {
      const Planes& x = source.planes;
      const Block& block = source.block;
      const Index tiles = block.tiles, end = source.end;
      for (Index c = source.begin; c < end; ++c) {
        const Index channel = layers == 1 ? c : c / 3, deeper = layers == 1 ? 0 : c % 3 - 1;
        const Index upcoming = std::min(channel + (layers == 1 ? 2 : 1), x.count() - 1);
        for (const auto& span : block.spans) {
          auto plane = x(span.example, channel);
          const Index slice = std::clamp<Index>(span.slice + deeper, 0, block.tiling.depth - 1);
          if (slice != span.slice + deeper) plane.pending = {0, 0};  // The padding beyond the first or the last slice.
          const Index start = slice * block.tiling.height * block.tiling.width;
          read_span<Transform, W>({plane.data + start, plane.pending}, x(span.example, upcoming).data + start, block,
                                  span, strip);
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

  Index layers_;
};

}  // namespace mcdrop::cpu::winograd
