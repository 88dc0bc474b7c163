#pragma once

// Models and checkpoints are safetensors files whose metadata says what kind they are, and in which format version.
// This header includes nlohmann/json, so only NAME_impl.hpp headers should include it.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// The kind of mcdrop file that an archive claims to be. It is empty for another program's, such as a state dict.
inline std::string kind_of(const Archive& archive) {
  for (const char* key : {"kind", "format"}) {
    if (archive.entry(key).starts_with("mcdrop")) return archive.entry(key);
  }
  return archive.entry("method");
}

/// One kind of file. New kinds start with "mcdrop-" and keep the default keys; two older ones have keys of their own.
struct Envelope {
  const char* title;  ///< Completes the message "not ...".
  const char* kind;
  int version;  ///< The latest format version. Every version from 1 on is read.
  const char* kind_key = "kind";
  const char* version_key = "format_version";

  /// Writes the kind and the format version into the archive. Pass `as_version` if an earlier version can express the
  /// file, so that earlier releases can still read it.
  void seal(Archive& archive, int as_version = 0) const {
    archive.metadata[kind_key] = kind;
    archive.metadata[version_key] = text(as_version > 0 ? as_version : version);
  }

  /// The archive's format version. Throws a FileError if it is of another kind, or newer than this program.
  int open(const Archive& archive) const {
    if (const std::string found = kind_of(archive); found != kind) {
      fail<FileError>("not ", title, found.empty() ? "" : text(": it is of the kind '", found, "'"));
    }
    const int found = parse_number<int>(archive.entry(version_key)).value_or(0);
    if (found < 1 || found > version) {
      fail<FileError>("expected format version ", version > 1 ? "1 to " : "", version, ", got ",
                      archive.entry(version_key), ": the file needs a newer mcdrop");
    }
    return found;
  }
};

/// An entry of the metadata that must be there and hold JSON.
template <class Json = nlohmann::json>
Json json_entry(const Archive& archive, const std::string& key) {
  if (!archive.metadata.contains(key)) fail<FileError>("the metadata has no ", key);
  return Json::parse(archive.metadata.at(key));
}

/// Gives the result of `decode`, which reads JSON from metadata. A missing or mistyped field becomes a FileError.
template <class Decode>
auto decoding_metadata(const Decode& decode) try {
  return decode();
} catch (const nlohmann::json::exception& error) {
  fail<FileError>("damaged metadata: ", error.what());
}

/// What `decode` makes of the bytes of a model's file. Every error names the file.
template <class Decode>
auto read_model_file(const std::filesystem::path& path, const Decode& decode) {
  return naming(path, [&] { return decoding_metadata([&] { return decode(read_model_bytes(path)); }); });
}

}  // namespace mcdrop
