#include "mcdrop/io/safetensors.hpp"

#include <doctest/doctest.h>

#include "support/scratch.hpp"
#include "support/tensors.hpp"

namespace mcdrop::test {

using namespace std::string_literals;

/// A file as the format's specification lays it out.
std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

TEST_CASE("safetensors are written as the specification says") {
  const Archive archive{{{"w", Tensor<float>({1, 2}, {1, -2})}}, {{"by", "me"}}};
  CHECK(encode_safetensors(archive) ==
        safetensors_bytes(R"({"__metadata__":{"by":"me"},"w":{"data_offsets":[0,8],"dtype":"F32","shape":[1,2]}}     )",
                          "\0\0\x80\x3f\0\0\0\xc0"s));
}

TEST_CASE("half-precision tensors are read as floats") {
  const auto archive = decode_safetensors(safetensors_bytes(
      R"({"h":{"dtype":"F16","shape":[],"data_offsets":[0,2]},"b":{"dtype":"BF16","shape":[1],"data_offsets":[2,4]}})",
      "\0\x3e\x20\xc0"s));
  CHECK(archive.tensors.at("h")[0] == 1.5F);
  CHECK(archive.tensors.at("b")[0] == -2.5F);
}

TEST_CASE("random archives survive a file, and any part of one is refused by name") {
  const Scratch folder;
  Random random(1);
  Archive archive{{}, {{"note", "\"naïve\"\n"}}};
  for (int i = 0; i < 5; ++i) archive.tensors[text("layer.", i)] = noise({1 + random.below(3), 1 + random.below(4)}, i);
  write_safetensors(folder / "model", archive);
  const Archive read = read_safetensors(folder / "model");
  CHECK(read.metadata == archive.metadata);
  for (const auto& entry : archive.tensors) CHECK(relative_error(read.tensors.at(entry.first), entry.second) == 0);

  const std::string bytes = read_file(folder / "model");
  for (std::size_t size = 0; size < bytes.size(); size += 7) {
    CHECK_THROWS_WITH_AS(read_safetensors(folder.write("cut", bytes.substr(0, size))), doctest::Contains("cut: "),
                         FileError);
  }
}

TEST_CASE("a header that promises what the file does not hold is refused") {
  for (
      const char* header :
      {R"({"w":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4]}})",
       R"({"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})",
       R"({"w":{"dtype":"F32","shape":[1e300],"data_offsets":[0,4]}})",
       R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4.5]}})",
       R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[4]}})",
       R"({"w":{"dtype":"F32","shape":[-1],"data_offsets":[0,4]}})",
       R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[4,0]}})",
       R"({"w":{"dtype":"U32","shape":[1],"data_offsets":[0,4]}})", R"({"w":3})", R"({"w")",
       R"({"a":{"dtype":"F32","shape":[],"data_offsets":[0,4]},"b":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})"}) {
    INFO(header);
    CHECK_THROWS_AS(decode_safetensors(safetensors_bytes(header, "1234")), FileError);
  }
}

TEST_CASE("the tensors must fill the data, with no overlap, gap or trailing byte") {
  const auto decode = [](const char* second, const char* data) {
    return decode_safetensors(safetensors_bytes(
        text(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"b":{"dtype":"U8","shape":[2],"data_offsets":)",
             second, "}}"),
        data));
  };
  CHECK(decode("[2,4]", "1234").tensors.at("b")[1] == '4');
  CHECK_THROWS_WITH(decode("[1,3]", "1234"), doctest::Contains("overlaps"));
  CHECK_THROWS_WITH(decode("[3,5]", "12345"), doctest::Contains("gap"));
  CHECK_THROWS_WITH(decode("[2,4]", "12345"), doctest::Contains("follow the last tensor"));
}

TEST_CASE("a model file that is empty, all zeros or past the limit is refused before it is read") {
  const Scratch folder;
  const auto check = [&](const std::string& start, std::uintmax_t size, const char* cause) {
    std::filesystem::resize_file(folder.write("model", start), size);
    CHECK_THROWS_WITH_AS(read_model_bytes(folder / "model"), doctest::Contains(cause), FileError);
  };
  check("", 0, "model: the file is empty");
  check("", std::uintmax_t{1} << 36, "model: not a safetensors file");
  check(safetensors_bytes("{}", ""), 100, "model: the tensors are all zeros");
  check("PK\3\4", 100, "st.save_file");
  check(safetensors_bytes("{}", ""), std::uintmax_t{1} << 36, "model: larger than the limit");

  write_safetensors(folder / "zeros", {{{"bias", Tensor<float>({3})}}, {}});
  CHECK(read_safetensors(folder / "zeros").tensors.at("bias").size() == 3);
}

TEST_CASE("a file that is not committed leaves the old one and nothing else") {
  const Scratch folder;
  write_file(folder / "result", "old");
  PendingFile(folder / "result").write("new");
  CHECK(read_file(folder / "result") == "old");
  CHECK(folder.list() == std::set{"result"s});
  CHECK_THROWS_WITH_AS(write_file(folder / "absent" / "result", ""), doctest::Contains("absent/result"), FileError);
}

}  // namespace mcdrop::test
