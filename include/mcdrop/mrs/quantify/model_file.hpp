#pragma once

// A model as one safetensors file. docs/mrs-method.md describes the format.

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/mrs/quantify/digest.hpp"
#include "mcdrop/mrs/quantify/interval_calibration.hpp"
#include "mcdrop/mrs/quantify/model.hpp"
#include "mcdrop/mrs/quantify/model_metadata.hpp"
#include "mcdrop/nn/weights.hpp"

namespace mcdrop::mrs {

namespace detail {

inline const std::string model_kind = "mcdrop-mrs";
inline const std::string model_version = "2";

/// Shape (signals, points, 2): real and imaginary parts.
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

inline Json entry(const Archive& archive, const std::string& key) {
  if (!archive.metadata.contains(key)) fail<FileError>("the model's metadata has no ", key);
  return Json::parse(archive.metadata.at(key));
}

inline void check_kind(const Archive& archive) {
  const auto says = [&](const std::string& key) {
    return archive.metadata.contains(key) ? archive.metadata.at(key) : "";
  };
  if (says("kind") != model_kind) fail<FileError>("not a model from `mcdrop-mrs train`");
  if (says("format_version") != model_version && says("format_version") != "1") {
    fail<FileError>("expected format version 1 or ", model_version, ", got ", says("format_version"),
                    ": this model needs a newer mcdrop");
  }
}

inline BasisSet take_bases(Archive& archive) {
  const Json basis = entry(archive, "basis");
  BasisSet bases{.grid = decode_grid(entry(archive, "preprocessing")),
                 .coverage = decode_coverage(entry(archive, "coverage")),
                 .built_in = basis.at("built_in"),
                 .names = basis.at("names").get<std::vector<std::string>>()};
  for (const double mhz : basis.at("mhz").get<std::vector<double>>()) {
    const std::string key = text("basis.", bases.variants.size());
    bases.variants.push_back({mhz, take_signals(archive, key, bases.size(), bases.grid.points)});
  }
  if (archive.tensors.contains("basis.macromolecules")) {
    bases.macromolecules = take_signals(archive, "basis.macromolecules", 1, bases.grid.points);
  }
  validate(bases);
  return bases;
}

inline Background take_background(Archive& archive, const Grid& grid) {
  constexpr Index rank = Background::rank;
  return {take_signals(archive, "background.macromolecules", 1 + Background::macromolecule_components, grid.points),
          tensor_to_columns(take(archive, "background.directions", {rank, 2 * grid.window_points})),
          tensor_to_columns(take(archive, "background.roots", {Background::sources * rank, rank}))};
}

inline Calibration take_calibration(Archive& archive, const BasisSet& bases) {
  const Shape shape{Calibration::columns, std::ssize(Reported(bases.names).names)};
  const Json json = entry(archive, "calibration");
  return {tensor_to_columns(take(archive, "calibration.limits", shape)), json.at("spectra"), json.at("most_uncertain")};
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

auto decode_file(const std::filesystem::path& path, const auto& decode) {
  const std::string bytes = read_model_bytes(path);
  try {
    return decode(bytes);
  } catch (const Error& error) {
    fail<FileError>(path.string(), ": ", error.what());
  } catch (const Json::exception& error) {
    fail<FileError>(path.string(), ": damaged metadata: ", error.what());
  }
}

}  // namespace detail

inline std::string encode_model(const Model& model) {
  using detail::encode;
  const BasisSet& bases = model.bases;
  Archive archive = state(model.network);
  std::vector<double> fields;
  for (const auto& [mhz, signals] : bases.variants) {
    archive.tensors[text("basis.", fields.size())] = detail::encode_signals(signals);
    fields.push_back(mhz);
  }
  if (bases.macromolecules.size() > 0)
    archive.tensors["basis.macromolecules"] = detail::encode_signals(bases.macromolecules);
  archive.tensors["background.macromolecules"] = detail::encode_signals(model.background.macromolecules);
  archive.tensors["background.directions"] = columns_to_tensor(model.background.directions);
  archive.tensors["background.roots"] = columns_to_tensor(model.background.roots);
  archive.tensors["calibration.limits"] = columns_to_tensor(model.calibration.limits);
  archive.metadata = {
      {"kind", detail::model_kind},
      {"format_version", detail::model_version},
      {"coverage", encode(model.info.coverage).dump()},
      {"basis", detail::Json{{"built_in", bases.built_in}, {"names", bases.names}, {"mhz", fields}}.dump()},
      {"preprocessing", encode(bases.grid).dump()},
      {"architecture", encode(model.network.architecture()).dump()},
      {"calibration",
       detail::Json{{"spectra", model.calibration.spectra}, {"most_uncertain", model.calibration.most_uncertain}}
           .dump()},
      {"training", encode(model.info.training).dump()}};
  return encode_safetensors(archive);
}

/// A file of format version 1 has no background and no calibration. They are made now, which takes some seconds.
inline Model decode_model(std::string_view bytes) {
  Archive archive = decode_safetensors(bytes);
  detail::check_kind(archive);
  BasisSet bases = detail::take_bases(archive);
  const ModelInfo info{bases.coverage, detail::decode_training(detail::entry(archive, "training"),
                                                               detail::entry(archive, "architecture"))};
  const bool calibrated = archive.metadata.at("format_version") != "1";
  Background background = calibrated ? detail::take_background(archive, bases.grid) : Background{};
  Calibration calibration = calibrated ? detail::take_calibration(archive, bases) : Calibration{};
  detail::check_size(info.training.architecture, bases.grid, archive);
  SpectrumNetwork network(info.training.architecture, bases, Random(0));
  load_state(network, archive);
  if (!(network.units().minCoeff() > 0)) fail<FileError>("units holds zeros: the file is damaged");
  Model model(info, std::move(bases), std::move(network));
  model.hash = digest(bytes);
  model.background = std::move(background);
  model.calibration = std::move(calibration);
  if (!calibrated) {
    calibrate(model, {.spectra = 128});
    model.calibration.stored = false;
  }
  return model;
}

inline void save_model(const std::filesystem::path& path, const Model& model) { write_file(path, encode_model(model)); }

inline Model load_model(const std::filesystem::path& path) { return detail::decode_file(path, decode_model); }

/// What a model is for, without building its network.
inline Coverage read_coverage(const std::filesystem::path& path) {
  return detail::decode_file(path, [](std::string_view bytes) {
    const Archive archive = decode_safetensors(bytes);
    detail::check_kind(archive);
    return detail::decode_coverage(detail::entry(archive, "coverage"));
  });
}

}  // namespace mcdrop::mrs
