#include <sstream>

#include "mcdrop/io/dicom_parser.hpp"
#include "target.hpp"

void parse(std::string_view bytes) {
  if (bytes.empty()) return;
  std::istringstream stream{std::string(bytes)};
  mcdrop::detail::DicomSet fields;
  mcdrop::detail::DicomParser(stream, 1, std::ssize(bytes), bytes[0] == 'B').read(fields, ~mcdrop::DicomTag{0});
}
