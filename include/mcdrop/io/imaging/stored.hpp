#pragma once

// Numbers as files store them, and scans that are one array of them.

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "mcdrop/io/byte_file.hpp"
#include "mcdrop/io/imaging/scan_file.hpp"
#include "mcdrop/io/npy.hpp"

namespace mcdrop::imaging {

static_assert(std::endian::native == std::endian::little);

/// The linear map from stored numbers to the scan's units.
struct Scaling {
  double slope = 1, intercept = 0;

  double operator()(double stored) const { return slope * stored + intercept; }
};

/// The number that is stored at an offset. The bytes must reach that far.
template <class Number>
Number number_at(std::string_view bytes, Index offset, bool swapped) {
  std::array<char, sizeof(Number)> word{};
  std::copy_n(bytes.data() + offset, word.size(), word.data());
  if (swapped) std::ranges::reverse(word);
  return std::bit_cast<Number>(word);
}

template <class Part>
void decode_as(std::string_view bytes, const NumberType& type, const Scaling& scaling, std::span<float> values) {
  const auto part = [&](std::size_t i) {
    return scaling(static_cast<double>(number_at<Part>(bytes, i * sizeof(Part), type.big_endian)));
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = type.kind == 'c' ? std::hypot(part(2 * i), part(2 * i + 1)) : part(i);
  }
}

/// Fills `values`. A complex number gives its magnitude, after both parts have been scaled.
inline void decode(std::string_view bytes, const NumberType& type, const Scaling& scaling, std::span<float> values) {
  const auto first_that_fits = [&]<class... Parts>(Index size, Parts...) {
    return ((Index{sizeof(Parts)} == size && (decode_as<Parts>(bytes, type, scaling, values), true)) || ...);
  };
  const Index size = type.kind == 'c' ? type.bytes / 2 : type.bytes;
  const bool known = type.kind == 'f' || type.kind == 'c' ? first_that_fits(size, Eigen::half{}, 0.0F, 0.0, 0.0L)
                     : type.kind == 'i'
                         ? first_that_fits(size, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{})
                         : first_that_fits(size, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
  if (!known) fail<ArgumentError>("expected a type of number, got ", type.kind, type.bytes);
}

/// Planes that follow one another in a plain or gzipped file.
struct StoredArray {
  std::filesystem::path path;
  Index offset;
  Shape shape;
  NumberType type;
  Scaling scaling{};

  ByteFile bytes(Index bookmarks = 0) const { return {path, offset + shape.size() * type.bytes, bookmarks}; }

  PlaneReader operator()(Index bookmarks) const {
    return [array = *this, file = bytes(bookmarks)](Index first, Index count) mutable {
      const Index plane_bytes = array.shape.example_size() * array.type.bytes;
      const std::string stored = file.read(array.offset + first * plane_bytes, count * plane_bytes);
      Tensor<float> planes(array.shape.with_batch(count));
      decode(stored, array.type, array.scaling, planes.values());
      return planes;
    };
  }
};

}  // namespace mcdrop::imaging
