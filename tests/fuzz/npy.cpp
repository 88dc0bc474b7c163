#include "mcdrop/io/npy.hpp"

#include <cstdlib>

#include "target.hpp"

/// A header that is accepted must promise no more than the file holds.
void parse(std::string_view bytes) {
  const mcdrop::NpyHeader header = mcdrop::parse_npy_header(bytes);
  if (header.data_offset + header.shape.size() * header.type.bytes > std::ssize(bytes)) std::abort();
}
