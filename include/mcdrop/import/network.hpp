#pragma once

// A network that `mcdrop.from_torch` recorded in Python, and its file.

#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "mcdrop/import/interpreter.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/mc/prepared.hpp"

namespace mcdrop {

/// It goes wherever a network does, keeps its plans between predictions, and serves several threads at once.
/// Copies are cheap, and share everything.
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

  /// The module and the own rate of each dropout site, in the order of the calls.
  const std::vector<imported::Site>& dropout_sites() const { return interpreter_->sites(); }
  std::vector<double> dropout_rates() const {
    std::vector<double> rates(dropout_sites().size());
    std::ranges::transform(dropout_sites(), rates.begin(), &imported::Site::rate);
    return rates;
  }

  const Interpreter& interpreter() const { return *interpreter_; }

  void save(const std::filesystem::path& path) const { write_safetensors(path, interpreter_->archive()); }

 private:
  explicit ImportedNetwork(const std::shared_ptr<const Interpreter>& interpreter)
      : PreparedNetwork<T, B>([interpreter](const Vars<T, B>& x, const Pass& pass) { return (*interpreter)(x, pass); }),
        interpreter_(interpreter) {}

  std::shared_ptr<const Interpreter> interpreter_;
};

/// Reads a file that Python's `Network.save` wrote. Whatever is wrong with it throws a FileError.
template <class T = float, class B = Cpu>
ImportedNetwork<T, B> load_network(const std::filesystem::path& path) {
  return naming(path, [&] { return ImportedNetwork<T, B>(decode_safetensors(read_model_bytes(path))); });
}

}  // namespace mcdrop
