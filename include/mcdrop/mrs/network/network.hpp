#pragma once

#include <Eigen/Core>

#include "mcdrop/models/resnet.hpp"
#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/network/whitening.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"
#include "mcdrop/train/loss.hpp"

namespace mcdrop::mrs {

/// Lee and Kim's network: from a preprocessed spectrum to the metabolite-only spectrum and its variance.
///
/// The spectrum is tied to the basis: the ResNet gives amplitudes, each relative to a usual one, and the spectrum is
/// their mixture. An output row is that spectrum, its log variance, the amplitudes, and the log of the mean absolute
/// error of each reported quantity. The last weights the loss, and calibration makes an interval of it.
template <class B>
class SpectrumNetwork {
  using V = Var<float, B>;

 public:
  /// The inputs, length and outputs of `architecture` follow from the bases.
  SpectrumNetwork(const ResNetOptions& architecture, const BasisSet& bases, Random random)
      : metabolites_(bases.size()),
        points_(bases.grid.fine_points()),
        reported_(bases.names),
        whiten_(2 * bases.grid.window_points),
        body_(completed(architecture, bases.grid), random),
        direct_(2 * bases.grid.window_points, metabolites_, random),
        variance_(variance_rank, points_, random) {
    constexpr double usual_scale = 90;  // Of a spectrum in mM, as preprocessing finds it.
    const Signal lineshape = bases.grid.signal({.lorentzian = 2 * hz_at_3t, .gaussian = 3 * hz_at_3t});
    const Eigen::VectorXd units = usual_concentrations(bases.names) / usual_scale;
    Eigen::MatrixXd patterns(points_, metabolites_);
    for (Index k = 0; k < metabolites_; ++k) {
      patterns.col(k) = units[k] * bases.grid.absorption(bases.variants.front().signals.col(k).cwiseProduct(lineshape));
    }
    units_ = columns_to_tensor(units);
    patterns_ = columns_to_tensor(patterns.transpose());
  }

  /// Fits the first layer to a sample of the training inputs.
  void adapt_to(const Tensor<float>& inputs) { whiten_.fit(inputs); }

  V operator()(const V& input, const Pass& pass) const {
    const V x = whiten_(input);
    // The offsets start a new network at usual amplitudes, with errors of a usual size.
    const V features = body_(x, pass);
    const V amplitudes = 0.5 * channels(features, 0, metabolites_) + 0.2 * direct_(flatten(x)) + 1;
    const V log_errors = channels(features, metabolites_, quantities()) + -1;
    const V log_variance = variance_(channels(features, metabolites_ + quantities(), variance_rank)) + -4;
    return concatenate(concatenate(spectrum(amplitudes), log_variance), concatenate(amplitudes, log_errors));
  }

  /// The heteroscedastic Gaussian loss on the spectrum, which strong peaks rule, and a Laplace loss on each reported
  /// quantity, which gives weak metabolites a say. `target` holds the true amplitudes over `units`.
  V loss(const V& output, const V& target) const {
    constexpr double spectrum_weight = 0.2;
    Eigen::MatrixXd shares = reported_.weights * units().asDiagonal();
    shares.array().colwise() /= shares.rowwise().sum().eval().array();
    const V errors = linear(channels(output, 2 * points_, metabolites_) - target,
                            output.constant(columns_to_tensor(shares.transpose())));
    const V log_errors = channels(output, 2 * points_ + metabolites_, quantities());
    return mean(abs(errors) * exp(-log_errors) + log_errors) +
           spectrum_weight *
               gaussian_loss(channels(output, 0, points_), channels(output, points_, points_), spectrum(target));
  }

  /// The amplitude of each metabolite, on the scale of the network's input, that the network calls 1.
  Eigen::VectorXd units() const { return tensor_to_columns(units_); }

  static void visit(auto& self, auto&& visitor) {
    visitor("whiten", self.whiten_);
    visitor("body", self.body_);
    visitor("direct", self.direct_);
    visitor("variance", self.variance_);
    visitor("units", self.units_);
    visitor("patterns", self.patterns_);
  }

 private:
  static constexpr Index variance_rank = 16;

  Index quantities() const { return std::ssize(reported_.names); }
  V spectrum(const V& amplitudes) const { return linear(amplitudes, amplitudes.constant(patterns_)); }

  ResNetOptions completed(ResNetOptions options, const Grid& grid) const {
    options.inputs = 2;
    options.length = grid.window_points;
    options.outputs = metabolites_ + quantities() + variance_rank;
    return options;
  }

  Index metabolites_, points_;
  Reported reported_;
  Whitening whiten_;
  ResNet<float, B> body_;
  Linear<float, B> direct_;  // A linear estimate straight from the input, which the ResNet corrects.
  Linear<float, B> variance_;
  Tensor<float> units_, patterns_;  // These are not learnt: they enter the graph as constants.
};

}  // namespace mcdrop::mrs
