#pragma once

#include <string>

#include "mcdrop/mri/map/maps.hpp"
#include "mri/description.hpp"

namespace mcdrop::mri::tool {

/// NAME.html
std::string render_page(const Maps& maps, const MapDescription& run);

/// A small picture of the middle slice within a black square, as a data URL.
std::string thumbnail(const Scan& scan);

}  // namespace mcdrop::mri::tool
