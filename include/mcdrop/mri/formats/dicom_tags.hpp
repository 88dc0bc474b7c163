#pragma once

// Every DICOM field that is read from an image (PS3.6 of the standard).

#include "mcdrop/io/dicom_fields.hpp"

namespace mcdrop::mri::detail::tag {

// clang-format off
inline constexpr DicomTag
    // The file, and what it belongs to.
    media_class = 0x0002'0002, sop_class = 0x0008'0016, sop_instance = 0x0008'0018,
    patient_name = 0x0010'0010, patient_id = 0x0010'0020, study = 0x0020'000D, series = 0x0020'000E,
    series_number = 0x0020'0011, description = 0x0008'103E, protocol = 0x0018'1030,
    // What it shows.
    modality = 0x0008'0060, image_type = 0x0008'0008, frame_type = 0x0008'9007, component = 0x0008'9208,
    acquisition_type = 0x0018'0023, repetition_time = 0x0018'0080, echo_time = 0x0018'0081,
    effective_echo_time = 0x0018'9082, echo_number = 0x0018'0086,
    // When.
    temporal_position = 0x0020'0100, temporal_index = 0x0020'9128, acquisition_number = 0x0020'0012,
    instance_number = 0x0020'0013, dimension_values = 0x0020'9157, acquisition_time = 0x0008'0032,
    trigger_time = 0x0018'1060, inversion_time = 0x0018'0082, b_value = 0x0018'9087,
    // Where.
    position = 0x0020'0032, orientation = 0x0020'0037, pixel_spacing = 0x0028'0030, thickness = 0x0018'0050,
    slice_spacing = 0x0018'0088,
    // The pixels.
    samples_per_pixel = 0x0028'0002, photometric = 0x0028'0004, frames = 0x0028'0008, rows = 0x0028'0010,
    columns = 0x0028'0011, bits_allocated = 0x0028'0100, bits_stored = 0x0028'0101, pixel_representation = 0x0028'0103,
    intercept = 0x0028'1052, slope = 0x0028'1053, high_bit = 0x0028'0102, lookup_table = 0x0028'3000,
    // Enhanced files keep most of those in functional groups, for all frames or for each.
    shared_groups = 0x5200'9229, frame_groups = 0x5200'9230,
    frame_type_group = 0x0018'9226, timing_group = 0x0018'9112, echo_group = 0x0018'9114, content_group = 0x0020'9111,
    position_group = 0x0020'9113, orientation_group = 0x0020'9116, measures_group = 0x0028'9110,
    scaling_group = 0x0028'9145, diffusion_group = 0x0018'9117,
    // Private fields, where they usually lie.
    siemens_tiles = 0x0019'100A, siemens_csa = 0x0029'1010, ge_component = 0x0043'102F, philips_slope = 0x2005'100E,
    philips_group = 0x2005'140F, philips_phase = 0x2001'1008, philips_b_number = 0x2005'1412,
    philips_gradient = 0x2005'1413, philips_label = 0x2005'1429, uih_tiles = 0x0065'1051;
// clang-format on

}  // namespace mcdrop::mri::detail::tag
