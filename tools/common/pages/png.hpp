#pragma once

#include <gdcmBase64.h>
#include <png.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::tools {

inline std::string base64(std::span<const std::uint8_t> bytes) {
  std::string encoded(4 * divide_up(std::ssize(bytes), 3) + 1, '\0');  // GDCM also writes a terminator.
  gdcm::Base64::Encode(encoded.data(), encoded.size(), reinterpret_cast<const char*>(bytes.data()), bytes.size());
  encoded.pop_back();
  return encoded;
}

/// A PNG file of grey levels, given row by row from the top left.
inline std::vector<std::uint8_t> grey_png(std::span<const std::uint8_t> pixels, Index width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = pixels.size() / width;
  image.format = PNG_FORMAT_GRAY;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::uint8_t> file(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    fail("png: ", image.message);
  }
  file.resize(size);
  return file;
}

/// The same file as an address that holds it, for the `src` of an image.
inline std::string grey_png_url(std::span<const std::uint8_t> pixels, Index width) {
  return "data:image/png;base64," + base64(grey_png(pixels, width));
}

}  // namespace mcdrop::tools
