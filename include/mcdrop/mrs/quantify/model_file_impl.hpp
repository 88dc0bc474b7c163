#pragma once

#include <algorithm>
#include <utility>

#include "mcdrop/io/envelope.hpp"
#include "mcdrop/io/hash.hpp"
#include "mcdrop/models/resnet.hpp"
#include "mcdrop/mrs/network/tensors.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/mrs/quantify/model_metadata.hpp"
#include "mcdrop/nn/weights.hpp"

namespace mcdrop::mrs {

namespace detail {

inline constexpr Envelope envelope{"a model from `mcdrop-mrs train`", "mcdrop-mrs", 4};

/// The tensor has the shape (signals, points, 2), for real and imaginary parts.
inline Tensor<float> encode_signals(const Eigen::MatrixXcd& signals) {
  Tensor<float> tensor({signals.cols(), signals.rows(), 2});
  Eigen::MatrixXcf::Map(reinterpret_cast<std::complex<float>*>(tensor.data()), signals.rows(), signals.cols()) =
      signals.cast<std::complex<float>>();
  return tensor;
}

/// Takes the tensor out of the archive.
inline Tensor<float> take(Archive& archive, const std::string& key, const Shape& shape) {
  auto entry = archive.tensors.extract(key);
  if (!entry || entry.mapped().shape() != shape) fail<FileError>("expected a tensor ", key, " of shape ", shape);
  if (!all_finite(entry.mapped())) fail<FileError>(key, " holds NaN or infinity");
  return std::move(entry.mapped());
}

inline Eigen::MatrixXcd take_signals(Archive& archive, const std::string& key, Index count, Index points) {
  const Tensor<float> tensor = take(archive, key, {count, points, 2});
  const auto* values = reinterpret_cast<const std::complex<float>*>(tensor.data());
  Eigen::MatrixXcd signals = Eigen::MatrixXcf::Map(values, points, count).cast<Complex>();
  if (!(signals.colwise().norm().minCoeff() > 0)) fail<FileError>(key, " holds a signal of zeros: the file is damaged");
  return signals;
}

inline BasisSet take_bases(Archive& archive) {
  const Json basis = json_entry(archive, "basis");
  BasisSet bases{.grid = decode_grid(json_entry(archive, "preprocessing")),
                 .coverage = decode_coverage(json_entry(archive, "coverage")),
                 .built_in = basis.at("built_in"),
                 .names = basis.at("names").get<std::vector<std::string>>()};
  for (const double mhz : basis.at("mhz").get<std::vector<double>>()) {
    const std::string key = text("basis.", bases.variants.size());
    GridBasis variant{mhz, bases.coverage.te_ms, bases.coverage.sequence,
                      take_signals(archive, key, bases.size(), bases.grid.points)};
    if (bases.coverage.longest_te_ms) {
      variant.te_ms = basis.at("te_ms").at(bases.variants.size());
      variant.sequence = localisation_named(basis.at("sequences").at(bases.variants.size()).get<std::string>());
    }
    bases.variants.push_back(std::move(variant));
  }
  if (archive.tensors.contains("basis.macromolecules")) {
    bases.macromolecules = take_signals(archive, "basis.macromolecules", 1, bases.grid.points);
  }
  validate(bases);
  return bases;
}

/// Metadata can name a network of any size, so the file must be seen to hold its weights before they are allocated.
inline void check_size(const ResNetOptions& options, const Grid& grid, const Archive& archive) {
  validate(options);
  Index width = options.stem.channels, length = divide_up(grid.window_points, options.stem.stride), needed = 0;
  for (const auto& [channels, stride] : options.blocks) {
    needed += (std::exchange(width, channels) + channels) * channels * options.kernel;
    length = divide_up(length, stride);
  }
  width *= length;
  for (const Index units : options.hidden) needed += std::exchange(width, units) * units;
  needed += 16 * width;
  Index held = 0;
  for (const auto& [key, tensor] : archive.tensors) held += tensor.size();
  if (needed > held) {
    fail<FileError>("the weights do not fit the network: it has over ", needed, ", and the file only ", held);
  }
}

}  // namespace detail

MCDROP_DEFINITION std::string encode_model(const Model& model) {
  using detail::encode;
  const BasisSet& bases = model.bases;
  Archive archive = model.network.weights();
  detail::Json basis{{"built_in", bases.built_in}, {"names", bases.names}};
  for (const GridBasis& variant : bases.variants) {
    archive.tensors[text("basis.", basis["mhz"].size())] = detail::encode_signals(variant.signals);
    basis["mhz"].push_back(variant.mhz);
    basis["te_ms"].push_back(variant.te_ms);
    basis["sequences"].push_back(name_of(variant.sequence));
  }
  if (bases.macromolecules.size() > 0)
    archive.tensors["basis.macromolecules"] = detail::encode_signals(bases.macromolecules);
  archive.metadata = {{"coverage", encode(model.info.coverage).dump()},
                      {"basis", basis.dump()},
                      {"preprocessing", encode(bases.grid).dump()},
                      {"architecture", detail::encode_architecture(model.info.training).dump()},
                      {"training", encode(model.info.training).dump()}};
  detail::envelope.seal(archive);
  return encode_safetensors(archive);
}

MCDROP_DEFINITION Model decode_model(std::string_view bytes) {
  Archive archive = decode_safetensors(bytes);
  detail::envelope.open(archive);
  BasisSet bases = detail::take_bases(archive);
  const ModelInfo info{bases.coverage,
                       detail::decode_training(json_entry(archive, "training"), json_entry(archive, "architecture"))};
  // Versions 2 and 3 also stored parts of a fit of their own. The one fit has no use for them.
  std::erase_if(archive.tensors, [](const auto& entry) {
    return entry.first.starts_with("background.") || entry.first.starts_with("calibration.");
  });
  detail::check_size(info.training.architecture, bases.grid, archive);
  Model model(info, bases, {info.training, bases, Archive{std::move(archive.tensors), {}}});
  model.hash = digest(bytes);
  return model;
}

MCDROP_DEFINITION std::map<std::string, std::string> identity_of(const BasisSet& bases,
                                                                 const TrainingRecipe& settings) {
  using detail::encode;
  std::map<std::string, std::string> same{{"acquisition", describe(bases.coverage)},
                                          {"architecture", detail::encode_architecture(settings).dump()}};
  const auto training = encode(settings);
  for (const auto& [key, value] : training.items()) same[key] = value.dump();
  std::string signals = text(bases.macromolecules.norm());
  for (const std::string& name : bases.names) signals += ' ' + name;
  for (const GridBasis& basis : bases.variants) signals += text(' ', basis.signals.colwise().norm());
  same["checksum of the basis"] = digest(signals);
  return same;
}

MCDROP_DEFINITION void save_model(const std::filesystem::path& path, const Model& model) {
  write_file(path, encode_model(model));
}

MCDROP_DEFINITION Model load_model(const std::filesystem::path& path) { return read_model_file(path, decode_model); }

MCDROP_DEFINITION Coverage read_coverage(const std::filesystem::path& path) {
  return read_model_file(path, [](std::string_view bytes) {
    const Archive archive = decode_safetensors(bytes);
    detail::envelope.open(archive);
    return detail::decode_coverage(json_entry(archive, "coverage"));
  });
}

}  // namespace mcdrop::mrs
