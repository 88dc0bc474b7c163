#pragma once

// A network that `mcdrop.from_torch` recorded in Python, and its file.

#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "mcdrop/import/interpreter.hpp"
#include "mcdrop/import/stored_calibration.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/mc/prepared.hpp"

namespace mcdrop {

/// An imported network can be used wherever a written one can. It keeps its plans between predictions, and serves
/// several threads at once. Copies are cheap, and share everything.
template <class T = float, class B = Cpu>
class ImportedNetwork : public PreparedNetwork<T, B> {
 public:
  using Interpreter = imported::Interpreter<T, B>;

  /// From the contents of a network file, such as `decode_safetensors(bytes)`. It checks all of them.
  explicit ImportedNetwork(Archive archive)
      : ImportedNetwork(std::make_shared<const Interpreter>(std::move(archive))) {}

  /// The names of its inputs and outputs, with their types and with their shapes for the example of its import.
  const Named<TensorType>& input_types() const { return interpreter_->inputs(); }
  const Named<TensorType>& output_types() const { return interpreter_->outputs(); }
  /// The shape of the first input of that example, with a batch of 1.
  const Shape& example_shape() const { return input_types().at(0).shape; }

  /// The module and the stored rate of each dropout site, in the order of the calls.
  const std::vector<imported::Site>& dropout_sites() const { return interpreter_->sites(); }
  std::vector<double> dropout_rates() const {
    std::vector<double> rates(dropout_sites().size());
    std::ranges::transform(dropout_sites(), rates.begin(), &imported::Site::rate);
    return rates;
  }

  const Interpreter& interpreter() const { return *interpreter_; }

  /// The contents of its file, with its calibration. The weights are not copied, and so are only to be read.
  Archive archive() const {
    Archive whole{{}, interpreter_->archive().metadata};
    for (const auto& [key, tensor] : interpreter_->archive().tensors) {
      whole.tensors[key] = Tensor<float>::wrapping(tensor.shape(), {interpreter_, const_cast<float*>(tensor.data())});
    }
    imported::store_calibration(this->calibration().get(), whole);
    return whole;
  }

  void save(const std::filesystem::path& path) const { write_safetensors(path, archive()); }

 private:
  explicit ImportedNetwork(const std::shared_ptr<const Interpreter>& interpreter)
      : PreparedNetwork<T, B>([interpreter](const Vars<T, B>& x, const Pass& pass) { return (*interpreter)(x, pass); }),
        interpreter_(interpreter) {
    this->set_calibration(imported::stored_calibration(interpreter->archive()));
  }

  std::shared_ptr<const Interpreter> interpreter_;
};

/// Reads a file that Python's `Network.save` wrote. Whatever is wrong with it throws a FileError.
template <class T = float, class B = Cpu>
ImportedNetwork<T, B> load_network(const std::filesystem::path& path) {
  return naming(path, [&] { return ImportedNetwork<T, B>(decode_safetensors(read_model_bytes(path))); });
}

/// Writes the members of an ensemble as one file.
template <class T, class B>
void save_ensemble(const std::filesystem::path& path, const std::vector<ImportedNetwork<T, B>>& members) {
  std::vector<Archive> archives(members.size());
  std::ranges::transform(members, archives.begin(), &ImportedNetwork<T, B>::archive);
  write_safetensors(path, imported::ensemble_archive(std::move(archives)));
}

/// Reads a file of `save_ensemble`. A single network's file gives an ensemble of one.
template <class T = float, class B = Cpu>
std::vector<ImportedNetwork<T, B>> load_ensemble(const std::filesystem::path& path) {
  return naming(path, [&] {
    std::vector<ImportedNetwork<T, B>> members;
    for (Archive& own : imported::member_archives(decode_safetensors(read_model_bytes(path))))
      members.emplace_back(std::move(own));
    return members;
  });
}

}  // namespace mcdrop
