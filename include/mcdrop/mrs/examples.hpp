#pragma once

#include <cstdint>

#include "mcdrop/backend/cpu/threads.hpp"
#include "mcdrop/core/tensor.hpp"
#include "mcdrop/mrs/preprocessing.hpp"
#include "mcdrop/mrs/simulator.hpp"

namespace mcdrop::mrs {

/// Each has spectra of its own, whatever the seed.
enum class Split : std::uint64_t { training, validation, test };

/// Simulated spectra after preprocessing, with their truth.
struct Examples {
  Tensor<float> inputs;            ///< (spectra, 2, window points)
  Eigen::MatrixXd concentrations;  ///< In mM, a column per spectrum.
  Eigen::VectorXd scales;          ///< What each input was divided by.
  Eigen::VectorXd snr;
};

/// An endless, numbered supply of examples.
class ExampleSource {
 public:
  ExampleSource(const BasisSet& bases, const SimulationOptions& options, std::uint64_t seed)
      : simulate_(bases, options),
        preprocess_(bases),
        points_(bases.grid.window_points),
        prior_(options.prior),
        random_(seed) {}

  /// Examples first, ..., first + count - 1. The number of threads does not change them.
  Examples operator()(Split split, Index first, Index count) const {
    Examples examples{Tensor<float>({count, 2, points_}), Eigen::MatrixXd(simulate_.names().size(), count),
                      Eigen::VectorXd(count), Eigen::VectorXd(count)};

    cpu::run_parts(static_cast<int>(std::min<Index>(cpu::threads(), count)), count, [&](int, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Simulated simulated = simulate(split, first + i);
        const Preprocessed preprocessed = preprocess_(simulated.fid.samples);
        std::ranges::copy(preprocessed.input, examples.inputs.example(i).begin());
        examples.concentrations.col(i) = simulated.concentrations;
        examples.scales[i] = preprocessed.scale;
        examples.snr[i] = simulated.snr;
      }
    });
    return examples;
  }

 private:
  /// A clinical model also learns from some phantoms, since they are what sites check their tools with.
  Simulated simulate(Split split, Index number) const {
    const Random random = random_.fork(static_cast<std::uint64_t>(split)).fork(number);
    const bool phantom = prior_ == Prior::clinical && split == Split::training && number % 32 == 31;
    return phantom ? simulate_.phantom(random) : simulate_(random);
  }

  Simulator simulate_;
  Preprocessor preprocess_;
  Index points_;
  Prior prior_;
  Random random_;
};

}  // namespace mcdrop::mrs
