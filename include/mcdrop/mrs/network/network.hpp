#pragma once

#include <Eigen/Core>

#include "mcdrop/models/resnet.hpp"
#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/basis/reported.hpp"
#include "mcdrop/mrs/network/recipe.hpp"
#include "mcdrop/mrs/network/whitening.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"
#include "mcdrop/train/loss.hpp"

namespace mcdrop::mrs {

/// Lee and Kim's network: from a preprocessed spectrum to the metabolite-only spectrum and its variance.
///
/// An output row starts with that spectrum and its log variance. With `Head::amplitudes` the spectrum is a mixture of
/// the basis, and the row goes on with the amplitudes, each relative to a usual one, and the log of the mean absolute
/// error of each reported quantity, which weights the loss.
template <class B>
class SpectrumNetwork {
  using V = Var<float, B>;

 public:
  /// The inputs, length and outputs of `architecture` follow from the bases.
  SpectrumNetwork(const ResNetOptions& architecture, Head head, const BasisSet& bases, Random random)
      : head_(head),
        metabolites_(bases.size()),
        points_(bases.grid.fine_points()),
        reported_(bases.names),
        whiten_(2 * bases.grid.window_points),
        body_(completed(architecture, bases.grid), random),
        direct_(2 * bases.grid.window_points, metabolites_, random),
        variance_(variance_rank, points_, random) {
    constexpr double usual_scale = 90;  // Of a spectrum in mM, as preprocessing finds it.
    // Narrow lines without tails keep a weak metabolite's variance apart from that of its strong neighbours.
    const Signal lineshape =
        bases.grid.signal({.lorentzian = (head == Head::points ? 0 : 2) * hz_at_3t, .gaussian = 3 * hz_at_3t});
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
    if (head_ == Head::points) {
      const Eigen::VectorXd spread = usual_spread();
      return concatenate(
          spectrum(0.2 * direct_(flatten(x)) + 1) + channels(features, 0, points_) * row(x, 0.5 * spread),
          channels(features, points_, points_) + row(x, 2 * spread.array().log() - 1));
    }
    const V amplitudes = 0.5 * channels(features, 0, metabolites_) + 0.2 * direct_(flatten(x)) + 1;
    const V log_errors = channels(features, metabolites_, quantities()) + -1;
    const V log_variance = variance_(channels(features, metabolites_ + quantities(), variance_rank)) + -4;
    return concatenate(concatenate(spectrum(amplitudes), log_variance), concatenate(amplitudes, log_errors));
  }

  /// Kendall and Gal's heteroscedastic Gaussian loss on the spectrum. `Head::amplitudes` adds a Laplace loss on each
  /// reported quantity, which gives weak metabolites a say. `target` holds the true amplitudes over `units`.
  V loss(const V& output, const V& target) const {
    const V log_variance = channels(output, points_, points_);
    const V of_spectrum = gaussian_loss(channels(output, 0, points_), log_variance, spectrum(target));
    if (head_ == Head::points) {
      // Where no metabolite has a line the error can vanish, so each point is charged a least error.
      return of_spectrum + 0.5 * mean(exp(-log_variance) * row(output, (0.05 * usual_spread()).cwiseAbs2()));
    }
    constexpr double spectrum_weight = 0.2;
    Eigen::MatrixXd shares = reported_.weights * units().asDiagonal();
    shares.array().colwise() /= shares.rowwise().sum().eval().array();
    const V errors = linear(channels(output, 2 * points_, metabolites_) - target,
                            output.constant(columns_to_tensor(shares.transpose())));
    const V log_errors = channels(output, 2 * points_ + metabolites_, quantities());
    return mean(abs(errors) * exp(-log_errors) + log_errors) + spectrum_weight * of_spectrum;
  }

  /// The amplitude of each metabolite, on the scale of the network's input, that the network calls 1.
  Eigen::VectorXd units() const { return tensor_to_columns(units_); }

  static void visit(auto& self, auto&& visitor) {
    visitor("whiten", self.whiten_);
    visitor("body", self.body_);
    visitor("direct", self.direct_);
    if (self.head_ == Head::amplitudes) visitor("variance", self.variance_);
    visitor("units", self.units_);
    visitor("patterns", self.patterns_);
  }

 private:
  static constexpr Index variance_rank = 16;

  Index quantities() const { return std::ssize(reported_.names); }
  V spectrum(const V& amplitudes) const { return linear(amplitudes, amplitudes.constant(patterns_)); }

  static V row(const V& beside, const Eigen::VectorXd& values) { return beside.constant(columns_to_tensor(values)); }

  /// Roughly how much each point of the spectrum varies between brains.
  Eigen::VectorXd usual_spread() const {
    const Eigen::VectorXd spread = 0.25 * tensor_to_columns(patterns_).colwise().norm();
    return spread.array() + 0.1 * spread.mean();
  }

  ResNetOptions completed(ResNetOptions options, const Grid& grid) const {
    options.inputs = 2;
    options.length = grid.window_points;
    options.outputs = head_ == Head::points ? 2 * points_ : metabolites_ + quantities() + variance_rank;
    return options;
  }

  Head head_;
  Index metabolites_, points_;
  Reported reported_;
  Whitening whiten_;
  ResNet<float, B> body_;
  Linear<float, B> direct_;  // A linear estimate straight from the input, which the ResNet corrects.
  Linear<float, B> variance_;
  Tensor<float> units_, patterns_;  // These are not learnt: they enter the graph as constants.
};

}  // namespace mcdrop::mrs
