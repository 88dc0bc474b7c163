#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mcdrop/backend/cpu/side_by_side.hpp"
#include "mcdrop/core/tensor.hpp"
#include "mcdrop/mrs/prepare/preprocessing.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"

namespace mcdrop::mrs {

/// No two splits share a spectrum, whatever the seed.
enum class Split : std::uint64_t { training, validation, test };

/// A simulated spectrum, before and after preprocessing.
struct SimulatedCase {
  Simulated simulated;
  Preprocessed data;
};

/// The network's inputs, of shape (spectra, 2, window points).
inline Tensor<float> inputs_of(const std::vector<SimulatedCase>& cases) {
  Tensor<float> inputs({std::ssize(cases), 2, cases.at(0).data.input.size() / 2});
  for (Index i = 0; i < std::ssize(cases); ++i) std::ranges::copy(cases[i].data.input, inputs.example(i).begin());
  return inputs;
}

/// Simulated spectra after preprocessing, with their truth.
struct LabelledInputs {
  Tensor<float> inputs;            ///< (spectra, 2, window points)
  Eigen::MatrixXd concentrations;  ///< In mM, a column per spectrum.
  Eigen::VectorXd scales;          ///< What each input was divided by.
  Eigen::VectorXd snr;
};

/// An endless, numbered supply of examples. The number of threads does not change them.
class SimulatedSet {
 public:
  SimulatedSet(const BasisSet& bases, const SimulationOptions& options, std::uint64_t seed)
      : simulate_(bases, options),
        preprocess_(bases),
        points_(bases.grid.window_points),
        prior_(options.prior),
        random_(seed) {}

  /// The spectra with the numbers first, ..., first + count - 1.
  std::vector<SimulatedCase> cases(Split split, Index first, Index count) const {
    std::vector<SimulatedCase> result(count);
    side_by_side(count, [&](Index i) { result[i] = make(split, first + i); });
    return result;
  }

  /// The same spectra, with only what a network needs.
  LabelledInputs operator()(Split split, Index first, Index count) const {
    LabelledInputs examples{Tensor<float>({count, 2, points_}), Eigen::MatrixXd(simulate_.names().size(), count),
                            Eigen::VectorXd(count), Eigen::VectorXd(count)};
    side_by_side(count, [&](Index i) {
      const auto [simulated, data] = make(split, first + i);
      std::ranges::copy(data.input, examples.inputs.example(i).begin());
      examples.concentrations.col(i) = simulated.concentrations;
      examples.scales[i] = data.scale;
      examples.snr[i] = simulated.snr;
    });
    return examples;
  }

 private:
  /// A clinical model also learns from some phantoms, since they are what sites check their tools with.
  SimulatedCase make(Split split, Index number) const {
    const Random random = random_.fork(static_cast<std::uint64_t>(split)).fork(number);
    const bool phantom = prior_ == Prior::clinical && split == Split::training && number % 32 == 31;
    SimulatedCase result{phantom ? simulate_.phantom(random) : simulate_(random), {}};
    result.data = preprocess_(result.simulated.fid.samples);
    return result;
  }

  Simulator simulate_;
  Preprocessor preprocess_;
  Index points_;
  Prior prior_;
  Random random_;
};

}  // namespace mcdrop::mrs
