#pragma once

// The slices in one DICOM file: its image, the frames of an enhanced file, or the tiles of a mosaic.

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mcdrop/io/siemens_csa.hpp"
#include "mcdrop/io/text.hpp"
#include "mcdrop/mri/formats/dicom_pixels.hpp"

namespace mcdrop::mri {

/// What a DICOM image shows. The method is made for magnitude images.
enum class ImageKind { magnitude, phase, real, imaginary, localiser, screenshot, not_mr };

inline const char* name_of(ImageKind kind) {
  return std::array{
      "magnitude", "phase", "real", "imaginary", "localiser", "screenshot", "not-mr"}[static_cast<int>(kind)];
}

namespace detail {

/// What the slices of one file share.
struct DicomImage {
  DicomPixels pixels;
  std::string series;  ///< The same in all files of a series, and in no others.
  std::string study, instance, patient, description;
  Index series_number;
  bool is_3d;
};

/// Where a slice lies, in DICOM's space, whose axes point left, backwards and up.
struct Pose {
  Eigen::Vector3d corner;        ///< The centre of the top left pixel.
  Eigen::Vector3d across, down;  ///< Unit vectors along a row and down a column.
  Eigen::Vector3d normal;        ///< The direction in which slice numbers grow.
  bool guessed = false;          ///< Whether the normal's sign is a guess.
};

struct DicomSlice {
  std::shared_ptr<const DicomImage> image;
  Index frame = 0, left = 0, top = 0, width = 0, height = 0;
  std::optional<Pose> pose{};
  std::array<double, 4> spacing{1, 1, 1, 1};  ///< As in `Geometry`.
  Scaling scaling{};
  ImageKind kind = ImageKind::magnitude;
  std::string type{};  ///< Tells apart contrasts, such as water and fat, within a series.
  double echo_ms = 0, echo_number = 0, instance_number = 0;
  std::vector<double> time{};         ///< Orders the slices that lie in one place. See `time_of`.
  std::array<double, 2> weighting{};  ///< The b-value and the inversion time, which the slices of a volume share.
};

/// The fields of one frame: those of its own functional groups, else of the shared ones, else of the file.
class FrameFields {
 public:
  FrameFields(const DicomFile& file, const std::vector<DicomFields>& groups, const DicomFields* tile = nullptr) {
    if (tile != nullptr) places_.push_back(*tile);
    for (const DicomFields& level : groups) {
      for (const DicomTag group :
           {tag::frame_type_group, tag::timing_group, tag::echo_group, tag::content_group, tag::position_group,
            tag::orientation_group, tag::measures_group, tag::scaling_group, tag::diffusion_group}) {
        std::ranges::copy(level.items(group), std::back_inserter(places_));
      }
    }
    places_.push_back(file);
    for (const DicomFields& level : groups) {
      std::ranges::copy(level.items(level.private_tag(tag::philips_group, "Philips MR Imaging DD 005")),
                        std::back_inserter(places_));
    }
  }

  /// The first place that has the field.
  const DicomFields& with(DicomTag field) const {
    const auto found = std::ranges::find_if(places_, [&](const DicomFields& at) { return !at.bytes(field).empty(); });
    return found == places_.end() ? places_.front() : *found;
  }

  std::vector<double> numbers(DicomTag field) const { return with(field).numbers(field); }
  double number(DicomTag field, double otherwise) const { return with(field).number(field).value_or(otherwise); }
  std::string string(DicomTag field) const { return with(field).string(field); }

  /// The first value of a binary private field.
  template <class T>
  std::optional<T> private_value(DicomTag usual, std::string_view creator) const {
    for (const DicomFields& place : places_) {
      const std::vector<T> values = place.array<T>(place.private_tag(usual, creator));
      if (!values.empty()) return values.front();
    }
    return std::nullopt;
  }

  /// The text of a private field.
  std::string private_string(DicomTag usual, std::string_view creator) const {
    for (const DicomFields& place : places_) {
      if (std::string value = place.string(place.private_tag(usual, creator)); !value.empty()) return value;
    }
    return {};
  }

 private:
  std::vector<DicomFields> places_;
};

inline bool mentions(const std::string& whole, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return whole.find(part) != std::string::npos; });
}

/// `type` is the image type with a backslash round each value.
inline ImageKind kind_of(const FrameFields& fields, const std::string& type, const DicomImage& image) {
  const bool captured = text(fields.string(tag::sop_class), '.').starts_with("1.2.840.10008.5.1.4.1.1.7.");
  if (captured || !image.pixels.grey() || mentions(type, {"\\SCREEN"})) return ImageKind::screenshot;
  if (const std::string modality = fields.string(tag::modality); !modality.empty() && modality != "MR") {
    return ImageKind::not_mr;
  }
  if (mentions(lower_case(type + image.description), {"localizer", "localiser", "scout", "survey", "plane loc"})) {
    return ImageKind::localiser;
  }
  const std::string words = text(type, fields.string(tag::component), '\\');
  const int ge = fields.private_value<std::int16_t>(tag::ge_component, "GEMS_PARM_01").value_or(0);
  if (ge == 1 || mentions(words, {"\\P\\", "\\PHASE\\", "\\PHASE MAP\\"})) return ImageKind::phase;
  if (ge == 2 || mentions(words, {"\\R\\", "\\REAL\\"})) return ImageKind::real;
  if (ge == 3 || mentions(words, {"\\I\\", "\\IMAGINARY\\"})) return ImageKind::imaginary;
  return ImageKind::magnitude;
}

/// Philips' rescaling gives values for display. Its private slope gives the signal, which dcm2niix takes too.
inline Scaling scaling_of(const FrameFields& fields) {
  const Scaling display{fields.number(tag::slope, 1), fields.number(tag::intercept, 0)};
  if (display.slope == 0) return {};
  const double philips = fields.private_value<float>(tag::philips_slope, "Philips MR Imaging DD 001").value_or(0);
  if (!std::isnormal(philips)) return display;
  return {1 / philips, display.intercept / (display.slope * philips)};
}

inline std::optional<Pose> pose_of(const FrameFields& fields) {
  const std::vector<double> position = fields.numbers(tag::position), cosines = fields.numbers(tag::orientation);
  if (position.size() != 3 || cosines.size() != 6) return std::nullopt;
  const Eigen::Vector3d across(cosines.data()), down(cosines.data() + 3), normal = across.cross(down);
  if (!(std::abs(normal.norm() - 1) < 0.01)) return std::nullopt;
  return Pose{Eigen::Vector3d(position.data()), across.normalized(), down.normalized(), normal.normalized()};
}

/// The key that sorts the slices at one position into volumes, with the most reliable field first. Philips numbers its
/// images and frames in any order, so the fields that state the volume come before the instance number.
inline std::vector<double> time_of(const FrameFields& fields) {
  const auto lenient = [](std::string_view word) { return std::fmax(parse_decimal(word).value_or(0), 0); };
  const auto philips = [&](DicomTag field) { return fields.private_string(field, "Philips MR Imaging DD 005"); };
  std::vector<double> time = fields.numbers(tag::dimension_values);
  time.insert(time.begin(), fields.number(tag::temporal_index, fields.number(tag::temporal_position, 0)));
  time.insert(time.end(), {lenient(philips(tag::philips_b_number)), lenient(philips(tag::philips_gradient)),
                           lenient(fields.private_string(tag::philips_phase, "Philips Imaging DD 001")),
                           philips(tag::philips_label).starts_with('L') ? 1.0 : 0.0,
                           fields.number(tag::acquisition_number, 0), fields.number(tag::instance_number, 0),
                           lenient(fields.string(tag::acquisition_time)), lenient(fields.string(tag::trigger_time))});
  return time;
}

inline DicomSlice slice_of(const FrameFields& fields, const std::shared_ptr<const DicomImage>& image, Index frame) {
  DicomSlice slice{image, frame, 0, 0, image->pixels.columns(), image->pixels.rows(), pose_of(fields)};
  std::vector<double> pixel = fields.numbers(tag::pixel_spacing);  // Between rows, then between columns.
  pixel.resize(2);
  slice.spacing = {pixel[1], pixel[0], std::abs(fields.number(tag::slice_spacing, fields.number(tag::thickness, 1))),
                   fields.number(tag::repetition_time, 0) / 1000};
  for (double& step : slice.spacing) step = step > 0 ? step : 1;
  slice.scaling = scaling_of(fields);
  const std::string frame_type = fields.string(tag::frame_type);
  slice.type = text('\\', frame_type.empty() ? fields.string(tag::image_type) : frame_type, '\\');
  slice.kind = kind_of(fields, slice.type, *image);
  slice.echo_ms = fields.number(tag::effective_echo_time, fields.number(tag::echo_time, 0));
  slice.echo_number = fields.number(tag::echo_number, 0);
  slice.instance_number = fields.number(tag::instance_number, 0);
  slice.time = time_of(fields);
  slice.weighting = {fields.number(tag::b_value, 0),
                     std::fmax(parse_decimal(fields.string(tag::inversion_time)).value_or(0), 0)};
  return slice;
}

/// Cuts an image into `count` tiles, which fill `columns` x `rows` places row by row.
inline std::vector<DicomSlice> cut_into_tiles(DicomSlice image, Index count, Index columns, Index rows) {
  if (image.width % columns != 0 || image.height % rows != 0) fail("the mosaic does not hold ", count, " tiles");
  image.width /= columns;
  image.height /= rows;
  std::vector<DicomSlice> tiles(count, image);
  for (Index n = 0; n < count; ++n) {
    tiles[n].left = n % columns * image.width;
    tiles[n].top = n / columns * image.height;
  }
  return tiles;
}

/// United Imaging's grid has only as many rows as it needs, and a private sequence with the fields of each tile.
inline std::vector<DicomSlice> uih_tiles(const DicomFile& file, const DicomSlice& grid,
                                         const std::vector<DicomFields>& items) {
  const Index count = std::ssize(items), columns = std::ceil(std::sqrt(count));
  if (count == 0)
    fail("it is a grid of slices from a UIH scanner, without their positions; export it with its private fields");
  std::vector<DicomSlice> tiles = cut_into_tiles(grid, count, columns, divide_up(count, columns));
  for (Index n = 0; n < count; ++n) tiles[n].pose = pose_of(FrameFields(file, {}, &items[n]));
  return tiles;
}

/// A Siemens mosaic's tiles fill a square row by row. The stated position is the corner of one mosaic-sized slice that
/// is centred on the first tile.
inline std::vector<DicomSlice> siemens_tiles(const DicomFile& file, const DicomSlice& mosaic) {
  const CsaHeader csa(file.bytes(file.private_tag(tag::siemens_csa, "SIEMENS CSA HEADER")));
  const auto stated = file.array<std::uint16_t>(file.private_tag(tag::siemens_tiles, "SIEMENS MR HEADER"));
  const double count = csa.number("NumberOfImagesInMosaic").value_or(stated.empty() ? 0 : stated.front());
  if (!mosaic.pose || count < 1 || count > 4096) {
    fail<FileError>("it is a mosaic without its position or its number of slices; export it with its private fields");
  }
  const auto side = static_cast<Index>(std::ceil(std::sqrt(count)));
  std::vector<DicomSlice> tiles = cut_into_tiles(mosaic, static_cast<Index>(count), side, side);
  Pose pose = *mosaic.pose;
  pose.corner += pose.across * mosaic.spacing[0] * (mosaic.width - tiles[0].width) / 2.0 +
                 pose.down * mosaic.spacing[1] * (mosaic.height - tiles[0].height) / 2.0;
  const std::vector<double> normal = csa.numbers("SliceNormalVector");
  pose.guessed = normal.size() != 3;
  if (!pose.guessed && pose.normal.dot(Eigen::Vector3d(normal.data())) < 0) pose.normal *= -1;
  for (DicomSlice& tile : tiles) {
    tile.pose = pose;
    pose.corner += pose.normal * mosaic.spacing[2];
  }
  return tiles;
}

inline DicomImage image_of(const DicomFile& file) {
  std::string patient;
  for (const DicomTag field : {tag::patient_id, tag::patient_name, tag::study}) {
    if (patient.empty()) patient = file.string(field);
  }
  const auto number = static_cast<Index>(std::clamp(file.number(tag::series_number).value_or(0), 0.0, 1e12));
  const std::string description = file.string(tag::description);
  return {.pixels = DicomPixels(file),
          .series = text(file.string(tag::series), '\\', number, '\\', patient),
          .study = file.string(tag::study),
          .instance = file.string(tag::sop_instance),
          .patient = patient,
          .description = description.empty() ? file.string(tag::protocol) : description,
          .series_number = number,
          .is_3d = file.string(tag::acquisition_type) == "3D"};
}

/// The slices in a file. There are none in a file of another kind, such as a DICOMDIR, a report or a spectrum.
inline std::vector<DicomSlice> slices_in(const std::filesystem::path& path) {
  const DicomFile file(path, DicomFile::before_pixels);
  if (!file.pixel_data()) {
    const std::string kind = file.string(file.bytes(tag::media_class).empty() ? tag::sop_class : tag::media_class);
    const std::string mr_image = "1.2.840.10008.5.1.4.1.1.4";
    if (!mr_image.starts_with(kind) && kind != mr_image + ".1") return {};
    file.refuse("the DICOM file is cut short or damaged: it has no pixel data; copy or export it again");
  }
  const auto image = std::make_shared<const DicomImage>(image_of(file));
  const std::vector<DicomFields> shared = file.items(tag::shared_groups), own = file.items(tag::frame_groups);
  if (!own.empty() && std::ssize(own) != image->pixels.frames()) {
    file.refuse("the DICOM file is damaged: it has ", image->pixels.frames(), " frames and describes ", own.size());
  }
  std::vector<DicomSlice> slices;
  for (Index frame = 0; frame < image->pixels.frames(); ++frame) {
    std::vector<DicomFields> groups = shared;
    if (!own.empty()) groups.insert(groups.begin(), own[frame]);
    slices.push_back(slice_of(FrameFields(file, groups), image, frame));
    if (own.empty() && image->pixels.frames() > 1)
      slices.back().pose.reset();  // The file states the position of only one frame.
  }
  if (slices.size() > 1 || !image->pixels.grey()) return slices;
  const std::vector<DicomFields> grid = file.items(file.private_tag(tag::uih_tiles, "Image Private Header"));
  return naming(path, [&] {
    if (grid.size() > 1 || mentions(slices[0].type, {"\\VFRAME\\"})) return uih_tiles(file, slices[0], grid);
    return mentions(slices[0].type, {"\\MOSAIC\\"}) ? siemens_tiles(file, slices[0]) : slices;
  });
}

}  // namespace detail

}  // namespace mcdrop::mri
