#pragma once

// The fields of a DICOM file. GDCM parses it in a child process, since on damaged files it aborts or allocates
// gigabytes.

#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/io/dicom_fields.hpp"
#include "mcdrop/io/file.hpp"
#include "mcdrop/io/isolated.hpp"

namespace mcdrop {

inline constexpr DicomTag dicom_pixel_data = 0x7FE0'0010;

/// Whether a file starts as DICOM does: with a preamble and DICM or, as older ones do, with an early tag.
inline bool is_dicom(const std::filesystem::path& path) {
  using namespace std::string_view_literals;
  std::string start(132, '\xff');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  const bool early_tag = (start.starts_with("\2\0"sv) || start.starts_with("\10\0"sv)) && (start[2] & 0xE0) == 0 &&
                         start[3] == 0 && start[7] == 0;
  return start.ends_with("DICM") || early_tag;
}

namespace detail {

inline constexpr const char* damaged_dicom = "the DICOM file is cut short or damaged; copy or export it again";

/// A file need not state its fields' types. Of those that mcdrop reads as numbers, these are binary and the rest text.
/// Linking GDCM's whole dictionary would add 12 ms to the start of a program.
inline constexpr std::array<std::pair<DicomTag, const char*>, 12> binary_dicom_fields{{{0x0018'9052, "FD"},
                                                                                       {0x0018'9082, "FD"},
                                                                                       {0x0018'9098, "FD"},
                                                                                       {0x0020'9128, "UL"},
                                                                                       {0x0028'0002, "US"},
                                                                                       {0x0028'0010, "US"},
                                                                                       {0x0028'0011, "US"},
                                                                                       {0x0028'0100, "US"},
                                                                                       {0x0028'0101, "US"},
                                                                                       {0x0028'0103, "US"},
                                                                                       {0x0028'9001, "UL"},
                                                                                       {0x0028'9002, "UL"}}};

inline const char* implied_type(DicomTag tag) {
  const auto* found = std::ranges::find(binary_dicom_fields, tag, &std::pair<DicomTag, const char*>::first);
  return found == binary_dicom_fields.end() ? "UN" : found->second;
}

inline void add_dicom_fields(const gdcm::DataSet& set, nlohmann::json& fields) {
  constexpr std::string_view item_tag("\xFE\xFF\0\xE0", 4);
  for (const gdcm::DataElement& element : set.GetDES()) {
    const gdcm::Tag& tag = element.GetTag();
    if (element.IsEmpty() || tag.GetElementTag() == dicom_pixel_data) continue;
    const gdcm::ByteValue* value = element.GetByteValue();
    const std::string_view bytes = value != nullptr ? std::string_view(value->GetPointer(), value->GetLength()) : "";
    const bool typed = element.GetVR() != gdcm::VR::INVALID && element.GetVR() != gdcm::VR::UN;
    const char* type = typed ? gdcm::VR::GetVRString(element.GetVR()) : implied_type(tag.GetElementTag());
    nlohmann::json& field = fields[dicom_key(tag.GetElementTag())];
    if (value != nullptr && (typed || !bytes.starts_with(item_tag))) {
      field = {{"type", type}, {"bytes", nlohmann::json::binary({bytes.begin(), bytes.end()})}};
    } else if (const auto sequence = element.GetValueAsSQ()) {
      for (const gdcm::Item& item : sequence->Items) {
        field["items"].push_back(nlohmann::json::object());
        add_dicom_fields(item.GetNestedDataSet(), field["items"].back());
      }
    }
  }
}

/// Runs a task that uses GDCM, with memory for the file besides the task's own.
inline Isolated with_gdcm(IsolatedTask task, const std::filesystem::path& path) {
  if (!std::ifstream(path)) fail_with_errno(path, "open");
  if (!is_dicom(path)) fail_on(path, "not a DICOM file");
  task.bytes += (64 << 20) + 16 * static_cast<Index>(file_size(path));
  Isolated result = run_isolated(task, path);
  if (!result.value) fail_on(path, damaged_dicom);
  return result;
}

/// As CBOR: the fields, and where the reading stopped.
inline std::string parse_dicom(const std::filesystem::path& path, const IsolatedTask::Arguments& arguments) {
  const bool whole = arguments[0] != 0;
  const gdcm::Tag pixels(dicom_pixel_data);
  std::ifstream stream(path, std::ios::binary);
  gdcm::Reader reader;
  reader.SetStream(stream);
  if (!(whole ? reader.Read() : reader.ReadUpToTag(pixels, {pixels}))) fail(path.string(), ": ", damaged_dicom);
  nlohmann::json result{{"fields", nlohmann::json::object()}, {"end", static_cast<Index>(stream.tellg())}};
  add_dicom_fields(reader.GetFile().GetHeader(), result["fields"]);
  add_dicom_fields(reader.GetFile().GetDataSet(), result["fields"]);
  std::string bytes;
  nlohmann::json::to_cbor(result, bytes);
  return bytes;
}

}  // namespace detail

/// The fields of a DICOM file, with those of its meta header and without its pixel data.
class DicomFile : public DicomFields {
 public:
  enum Extent { whole, before_pixels };

  /// Throws a FileError that names the file if it is not DICOM, cut short or damaged.
  explicit DicomFile(const std::filesystem::path& path, Extent extent = whole) : DicomFile(path, parse(path, extent)) {}

  /// With `before_pixels`, where the reading stopped: at the value of the pixel data, if there is any.
  Index stopped_at() const { return stopped_at_; }

 private:
  DicomFile(const std::filesystem::path& path, nlohmann::json parsed)
      : DicomFields(path, std::move(parsed["fields"])), stopped_at_(parsed["end"].get<Index>()) {}

  static nlohmann::json parse(const std::filesystem::path& path, Extent extent) {
    const Isolated parsed = detail::with_gdcm({.run = detail::parse_dicom, .arguments = {extent == whole}}, path);
    return nlohmann::json::from_cbor(*parsed.value);
  }

  Index stopped_at_;
};

}  // namespace mcdrop
