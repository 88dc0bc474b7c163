#pragma once

#include <filesystem>
#include <string_view>

#include "mcdrop/mrs/basis/basis.hpp"

namespace mcdrop::mrs {

namespace formats {

/// The basis in the content of a .BASIS file.
Basis parse_basis(std::string_view content, const Acquisition& supplied = {});

}  // namespace formats

/// Reads an LCModel .BASIS file, gives its metabolites their canonical names, and calibrates it.
/// `supplied` gives what the file does not state.
Basis read_basis(const std::filesystem::path& path, const Acquisition& supplied = {});

void write_basis(const std::filesystem::path& path, const Basis& basis);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/formats/lcmodel_basis_impl.hpp"
#endif
