#pragma once

#include <gdcmPixmapReader.h>
#include <gdcmSequenceOfFragments.h>
#include <gdcmTrace.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "mcdrop/io/errors.hpp"
#include "mcdrop/mri/formats/dicom_codecs.hpp"

namespace mcdrop::mri::detail {

/// Cuts `image` down to the wanted frames, if each frame is one fragment. Returns the number of the first frame that is
/// left.
inline Index narrow(gdcm::Pixmap& image, Index first, Index count, Index frames) {
  const gdcm::SequenceOfFragments* all = image.GetDataElement().GetSequenceOfFragments();
  if (all == nullptr || count == frames || std::cmp_not_equal(all->GetNumberOfFragments(), frames)) return 0;
  const gdcm::SmartPointer<gdcm::SequenceOfFragments> some = gdcm::SequenceOfFragments::New();
  for (Index frame = first; frame < first + count; ++frame) some->AddFragment(all->GetFragment(frame));
  image.GetDataElement().SetValue(*some);
  image.SetDimension(2, count);
  if (count == 1) image.SetNumberOfDimensions(2);
  return first;
}

/// Whether a fragment of JPEG data ends its image early. libjpeg would only warn, and make up the remaining pixels.
inline bool ends_early(const gdcm::Fragment& fragment) {
  const gdcm::ByteValue* value = fragment.GetByteValue();
  const std::string_view bytes = value != nullptr ? std::string_view(value->GetPointer(), value->GetLength()) : "";
  const std::size_t end = bytes.find("\xFF\xD9", bytes.rfind("\xFF\xDA"));  // After the last start of a scan.
  constexpr std::size_t most_padding = 64;
  return bytes.starts_with("\xFF\xD8") && end != std::string_view::npos &&
         bytes.find_first_not_of(std::string_view("\0\xFF", 2), end + most_padding) != std::string_view::npos;
}

MCDROP_DEFINITION std::string decompress_frames(const std::filesystem::path& path,
                                                const IsolatedTask::Arguments& arguments) {
  const auto [first, count, frames, rows, columns, frame_bytes] = arguments;
  gdcm::Trace::WarningOff();  // GDCM would warn about valid files too.
  gdcm::PixmapReader reader;
  reader.SetFileName(path.c_str());
  if (!reader.Read()) return {};
  gdcm::Pixmap& image = reader.GetPixmap();
  if (image.GetRows() != rows || image.GetColumns() != columns) return {};
  const gdcm::ByteValue* plain = image.GetDataElement().GetByteValue();
  if (plain != nullptr && plain->GetLength() < frames * frame_bytes) return {};
  const Index skipped = first - narrow(image, first, count, frames);
  const gdcm::SequenceOfFragments* fragments = image.GetDataElement().GetSequenceOfFragments();
  if (fragments != nullptr && std::any_of(fragments->Begin(), fragments->End(), ends_early)) return {};
  std::string bytes(image.GetBufferLength(), '\0');
  if (!image.GetBuffer(bytes.data()))
    fail_on(path, "the compressed pixel data is damaged, or of a kind that GDCM lacks");
  if (std::ssize(bytes) != frames * frame_bytes && std::ssize(bytes) != count * frame_bytes) return {};
  return bytes.substr(skipped * frame_bytes, count * frame_bytes);
}

}  // namespace mcdrop::mri::detail
