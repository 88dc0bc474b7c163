#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <optional>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/io/archive.hpp"
#include "mcdrop/mrs/network/recipe.hpp"

namespace mcdrop {
struct Cpu;
struct TrainOptions;
}  // namespace mcdrop

namespace mcdrop::mrs {

/// What Monte Carlo dropout says of some spectra, on the scale of the network's input. A column per spectrum.
struct NetworkPrediction {
  Eigen::MatrixXd mean, aleatoric_variance, epistemic_variance;  ///< Those of the metabolite-only spectrum.
  Eigen::MatrixXd amplitudes, uncertainty_percent;               ///< A row per reported quantity.
};

struct Sampling {
  Index passes = 50;
  std::optional<double> dropout{};  ///< Overrides the rate that the network was trained with.
  std::uint64_t seed = 0;
  int threads = 0;
};

/// The weights of a `SpectrumNetwork`, ready to run on one back end. Its users need not compile the network's graph.
class TrainedNetwork {
 public:
  /// It runs on the CPU at first. Throws if the weights do not fit the architecture and the bases.
  TrainedNetwork(const TrainingRecipe& recipe, const BasisSet& bases, Archive weights);

  /// Copies the weights to the back end B, where all later predictions run. Defined in on_device.hpp.
  template <class B>
  void run_on(const BasisSet& bases);

  const ResNetOptions& architecture() const { return architecture_; }
  const Archive& weights() const { return weights_; }

  /// Lee and Kim's estimator: the mean of the passes' spectra, regressed on the basis.
  NetworkPrediction predict(const Tensor<float>& inputs, const Sampling& sampling) const;

  /// The amplitudes that `predict` gives, without the sums, for any number of spectra. One pass is allowed.
  Eigen::MatrixXd amplitudes(const Tensor<float>& inputs, const Sampling& sampling) const;

  /// The spectrum that the network should predict for these amplitudes of the metabolites.
  Eigen::VectorXd ideal_spectrum(const Eigen::VectorXd& amplitudes) const { return basis_ * amplitudes; }

 private:
  /// What comes out negative is raised to a thousandth of the usual amplitude, so that every ratio exists.
  Eigen::MatrixXd amplitudes_in(const Eigen::MatrixXd& spectra) const;

  ResNetOptions architecture_;
  Head head_;
  Archive weights_;
  std::function<Tensor<float>(const Tensor<float>&, const Sampling&)> sample_;  // It gives every pass's output.
  Eigen::VectorXd units_;  // The amplitude of each metabolite that the network calls 1.
  Eigen::MatrixXd basis_;  // Each metabolite at amplitude 1, in the lineshape of the predicted spectrum.
  Eigen::MatrixXd sums_;   // The weights of the reported quantities.
};

/// Trains a new network on the back end B, on spectra that are simulated as it goes. A batch is a pure function of the
/// seed and its position. `run` gives threads, progress, checkpoints and team; the recipe overrules the rest of it.
/// Defined in on_device.hpp.
template <class B = Cpu>
TrainedNetwork train_network(const BasisSet& bases, const TrainingRecipe& settings, TrainOptions run);

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/network/trained_network_impl.hpp"
#endif
