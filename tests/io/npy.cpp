#include "mcdrop/io/npy.hpp"

#include <doctest/doctest.h>

#include <string>

#include "mcdrop/core/random.hpp"

namespace mcdrop::test {
namespace {

/// A file laid out as NumPy's description of the format says.
std::string npy_bytes(const std::string& dict, Index data_bytes, char version = 1) {
  std::string length{static_cast<char>((dict.size() + 1) % 256), static_cast<char>((dict.size() + 1) / 256)};
  length.resize(version == 1 ? 2 : 4);
  return text("\x93NUMPY", version, '\0', length, dict, '\n', std::string(data_bytes, '\1'));
}

std::string npy_refusal(const std::string& file) try {
  parse_npy_header(file);
  return "it was accepted";
} catch (const FileError& error) {
  return error.what();
}

}  // namespace

TEST_CASE("a .npy header gives the type, order, shape and offset, in each version and spelling") {
  for (const char version : {1, 2, 3}) {
    const std::string file = npy_bytes("{'descr': '>c16', 'fortran_order': True, 'shape': (2, 3), }  ", 96, version);
    const NpyHeader header = parse_npy_header(file);
    CHECK(header.type == NumberType{'c', 16, true});
    CHECK(header.fortran_order);
    CHECK(header.shape == Shape{2, 3});
    CHECK(header.data_offset == std::ssize(file) - 96);
  }
  const NpyHeader old = parse_npy_header(npy_bytes(R"({"shape":(5L,),"fortran_order":False,"descr":"|u1"})", 5));
  CHECK(old.type == NumberType{'u', 1, false});
  CHECK(old.shape == Shape{5});
}

TEST_CASE("a .npy file that holds no whole array of numbers is refused with the cause") {
  const auto refused = [](const char* type, const char* shape, const char* cause) {
    const std::string dict = text("{'descr': ", type, ", 'fortran_order': False, 'shape': ", shape, "}");
    const std::string message = npy_refusal(npy_bytes(dict, 16));
    CHECK_MESSAGE(message.find(cause) != std::string::npos, message);
  };
  refused("'<f4'", "(5,)", "promises 20 bytes and 16 follow");
  refused("'<f4'", "(-1,)", "negative");
  refused("'<f4'", "(4294967296, 4294967296)", "more than");
  refused("'<f4'", "(99999999999999999999,)", "an integer");
  refused("'|O'", "(1,)", "objects");
  refused("[('a', '<f4')]", "(1,)", "records");
  CHECK(npy_refusal("") == "not a .npy file");
  CHECK(npy_refusal("PK\3\4").find(".npz") != std::string::npos);
}

TEST_CASE("a damaged .npy header is refused, or describes data that lies within the file") {
  const std::string good = npy_bytes("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3, 4), }", 48);
  for (std::size_t size = 0; size < good.size(); ++size) {
    CHECK_THROWS_AS(parse_npy_header(good.substr(0, size)), FileError);
  }
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string file = good;
    file[random.below(std::ssize(file))] = static_cast<char>(random.bits());
    if (npy_refusal(file) != "it was accepted") continue;
    const NpyHeader header = parse_npy_header(file);
    CHECK(header.data_offset + header.shape.size() * header.type.bytes <= std::ssize(file));
  }
}

}  // namespace mcdrop::test
