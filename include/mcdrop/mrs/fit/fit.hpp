#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "mcdrop/mrs/fit/signal_model.hpp"
#include "mcdrop/stats/gaussian.hpp"

namespace mcdrop::mrs {

/// Fits a `SignalModel` to a window by Gauss-Newton steps, with the background integrated out: what the model leaves
/// has the covariance C = noise² I + U (Σ strength · K) Uᵀ, with U and each source's K from `Background`.
///
/// Between steps the `Strengths` follow the evidence, and the noise rises if the residual asks for it. So a spectrum
/// that departs from the model gets wide error bars, and a clean one does not pay for artefacts that it lacks.
class Fit {
  using Matrix = Eigen::MatrixXd;
  using Vector = Eigen::VectorXd;
  using State = SignalModel::State;

 public:
  /// `data` is a stacked window, whose noise has the SD `noise`. A fit is rough, and moves only the coarse parameters,
  /// unless it goes on from a `rough` one, whose amplitudes it first multiplies by `gain`.
  Fit(SignalModel signal, Vector data, double noise, const Fit* rough = nullptr, double gain = 1)
      : signal_(std::move(signal)),
        background_(signal_.model().background),
        data_(std::move(data)),
        prior_mean_(of_parameters([](const Parameter& prior) { return prior.mean; })),
        state_(signal_.at(prior_mean_)),
        measured_noise_(noise),
        noise_(std::max(noise, 0.02 * state_.window.maxCoeff())) {
    if (rough != nullptr) {
      Vector x = rough->state_.x;
      x.head(signal_.amplitudes()) *= gain;
      state_ = signal_.at(x);
      noise_ = gain * rough->noise_;
      strengths_ = rough->strengths_;
    }
    invert_spread();
    if (rough == nullptr) find_lines();
    for (int step = 0; step < 12; ++step) {
      if (!(improve(rough != nullptr) > (rough != nullptr ? 2 : 30)) && (step > 0 || rough == nullptr)) break;
    }
  }

  const SignalModel& signal() const { return signal_; }
  const State& state() const { return state_; }

  /// The SD of the noise, as it was measured beside the lines.
  double noise() const { return measured_noise_; }

  /// The amplitude of a `Nuisance`, or the spread of a `ParameterGroup`, in multiples of the usual one.
  double strength(auto which) const { return std::sqrt(strengths_[static_cast<Index>(which)]); }

  /// The part of the window that a source explains.
  Signal explained_by(Nuisance source) const {
    const auto s = static_cast<Index>(source);
    const Vector along = background_.directions.transpose() * weighted(data_ - state_.window);
    return unstacked(background_.directions * (strengths_[s] * (background_.covariances[s] * along)));
  }

  /// The area under a source's real spectrum in the first signal, in mM of protons.
  Gaussian area_of(Nuisance source) const {
    const auto s = static_cast<Index>(source);
    const Grid& grid = signal_.model().bases.grid;
    const Vector area = 2 * grid.step_ppm() * background_.directions.topRows(grid.window_points).colwise().sum();
    const Vector spread = strengths_[s] * (background_.covariances[s] * area);
    const double mean = 2 * grid.step_ppm() * explained_by(source).head(grid.window_points).real().sum();
    return {Vector{{mean}}, Matrix{{std::max(area.dot(spread) - spread.dot(freedom_ * spread), 0.0)}}};
  }

  /// The macromolecules' signal at t = 0, in mM of protons.
  Gaussian macromolecules() const {
    const Matrix weights = background_.macromolecules.row(0).real();
    const auto own = Eigen::seqN(signal_.metabolites(), weights.cols());
    return Gaussian{peak_(own), covariance_(own, own)}.mapped(weights);
  }

  /// The stacked windows of `signals` in the fitted lineshape.
  Matrix windows(const Eigen::MatrixXcd& signals) const { return signal_.windows(signals, state_.lineshape, state_); }

  /// What the data would say of the amplitudes of these windows, if it held nothing else but the background.
  GaussianLikelihood likelihood_of(const Matrix& windows) const {
    const Matrix along = inner_products(background_.directions, windows);
    return {windows.transpose() * weighted(data_),
            (gram(windows) - gram(along)) / (noise_ * noise_) + inner_products(along, product(inverse_, along))};
  }

  /// The part of the window that `count` amplitudes give, from the `first` on.
  Vector part_of(Index first, Index count) const {
    return product(slopes_.middleCols(first, count), state_.x.segment(first, count));
  }

  /// For each of these windows: the amplitude that it would get as one more term of the model, and the SD of that.
  std::pair<Vector, Vector> as_further_terms(const Matrix& windows) const {
    Matrix pulled(windows.rows(), windows.cols());
    for (Index j = 0; j < windows.cols(); ++j) pulled.col(j) = weighted(windows.col(j));
    const Matrix shared = inner_products(slopes_, pulled);
    const Eigen::ArrayXd precision = (windows.cwiseProduct(pulled).colwise().sum() -
                                      shared.cwiseProduct(product(covariance_, shared)).colwise().sum())
                                         .transpose();
    return {inner_products(pulled, data_ - state_.window).array() / precision, precision.rsqrt()};
  }

  /// What the spectrum alone says of the metabolites' amplitudes, with all else integrated out.
  GaussianLikelihood likelihood() const {
    const Index count = signal_.metabolites();
    const Matrix precision = inverse_of(covariance_.topLeftCorner(count, count));
    return without_guesses({precision * peak_.head(count), precision});
  }

  /// The metabolites' amplitudes with no prior on any amplitude, and their Cramér-Rao bounds. They may be negative.
  Gaussian prior_free() const {
    const Index count = signal_.metabolites();
    const Gaussian all = without_guesses({curvature_ * peak_, curvature_}).peak();
    return {all.mean.head(count), all.covariance.topLeftCorner(count, count)};
  }

  /// The model at its most probable for these amplitudes of the metabolites.
  State given(const Vector& amplitudes) const {
    const Index count = amplitudes.size();
    const Vector pull = inverse_of(covariance_.topLeftCorner(count, count)) * (amplitudes - state_.x.head(count));
    return signal_.at(state_.x + covariance_.leftCols(count) * pull);
  }

  /// What is left of the data without the model and the background that goes with it.
  Signal residual(const State& state) const { return unstacked(noise_ * noise_ * weighted(data_ - state.window)); }

 private:
  Vector of_parameters(const auto& value) const {
    return Vector::NullaryExpr(signal_.size(), [&](Index p) { return value(signal_.parameters()[p]); });
  }

  Vector prior_precision() const {
    return of_parameters([&](const Parameter& prior) {
      return 1 / (strengths_[static_cast<Index>(prior.group)] * prior.sd * prior.sd);
    });
  }

  /// Takes the guessed priors out of a posterior of the first parameters. A trace of each stays, so that a basis with
  /// two equal signals still has a peak.
  GaussianLikelihood without_guesses(GaussianLikelihood posterior) const {
    const Vector shares = of_parameters([](const Parameter& prior) { return 0.9999 * prior.guessed; });
    const Vector precision = shares.cwiseProduct(prior_precision()).head(posterior.information.size());
    posterior.information -= precision.cwiseProduct(prior_mean_.head(precision.size()));
    posterior.precision.diagonal() -= precision;
    return posterior;
  }

  void invert_spread() {
    Matrix spread = noise_ * noise_ * Matrix::Identity(background_.directions.cols(), background_.directions.cols());
    for (Index s = 0; s < background_.present(); ++s) spread += strengths_[s] * background_.covariances[s];
    inverse_ = inverse_of(spread);
  }

  /// C⁻¹ r
  Vector weighted(const Vector& r) const {
    const Vector along = background_.directions.transpose() * r;
    const double white = 1 / (noise_ * noise_);
    return white * r + background_.directions * (inverse_ * along - white * along);
  }

  /// Tries shifts and widths, each at its best phase, so that the steps do not end in a wrong local minimum.
  void find_lines() {
    const Signal pull = unstacked(weighted(data_)), usual = state_.sum.cwiseProduct(state_.lineshape);
    const auto window = [&](double shift, double width) {
      return signal_.model().bases.grid.window(usual.cwiseProduct(signal_.line(shift, width)));
    };
    const Index first = signal_.phase();
    const Vector precision = prior_precision().segment(first, 3);
    Vector x = prior_mean_;
    double best = -HUGE_VAL;
    for (const double width : {-1, 3, 9}) {
      const Vector centred = stacked(window(0, width));
      const double energy = centred.dot(weighted(centred));
      for (int step = -6; step <= 6; ++step) {
        const Complex match = window(1.5 * step, width).dot(pull);
        const Vector change{{std::arg(match), 1.5 * step, width}};
        const double score = std::norm(match) / energy - precision.head(2).dot(change.head(2).cwiseAbs2());
        if (!(score > best)) continue;
        best = score;
        x.segment(first, 3) = prior_mean_.segment(first, 3) + change;
      }
    }
    state_ = signal_.at(x);
  }

  /// One step, in the coarse parameters or in all. It gives the fall in χ², with that from the new strengths.
  double improve(bool all) {
    const Matrix& slopes = slopes_ = signal_.jacobian(state_, all);
    const Matrix along = inner_products(background_.directions, slopes);
    const Matrix across = gram(slopes) - gram(along);
    const Vector misfit = data_ - state_.window, x = state_.x.head(slopes.cols());
    Matrix pulled;
    const auto solve = [&] {
      const Vector precision = prior_precision().head(x.size());
      pulled = product(inverse_, along);
      curvature_ = across / (noise_ * noise_) + inner_products(along, pulled);
      curvature_.diagonal() += precision;
      covariance_ = inverse_of(curvature_);
      peak_ = x + covariance_ *
                      (slopes.transpose() * weighted(misfit) - precision.cwiseProduct(x - prior_mean_.head(x.size())));
    };
    solve();
    freedom_ = inverse_ - product(product(pulled, covariance_), pulled.transpose());
    const double gained = reweigh(weighted(misfit - slopes * (peak_ - x)));
    solve();
    return gained + descend(peak_ - x);
  }

  /// Takes the step, or as much of it as lowers χ², and gives the fall. Since χ² hardly sees the amplitudes'
  /// common scale, a change of 1 % in that counts as a fall of 1.
  double descend(Vector step) {
    const Vector precision = prior_precision();
    const auto cost = [&](const State& state) {
      const Vector r = data_ - state.window;
      return r.dot(weighted(r)) + precision.dot((state.x - prior_mean_).cwiseAbs2());
    };
    const double before = cost(state_);
    step.conservativeResizeLike(Vector::Zero(signal_.size()));
    for (int halving = 0; halving < 8; ++halving, step /= 2) {
      // Larger amplitudes trade against broader lines along a curve that is straight in the logarithm of the
      // amplitudes, so their common growth is applied as a factor.
      const auto amplitudes = state_.x.head(signal_.metabolites());
      const double growth =
          std::clamp(amplitudes.dot(step.head(amplitudes.size())) / amplitudes.squaredNorm(), -0.7, 0.7);
      Vector x = state_.x + step;
      x.head(signal_.amplitudes()) =
          (x.head(signal_.amplitudes()) - growth * state_.x.head(signal_.amplitudes())) * std::exp(growth);
      State next = signal_.at(x);
      const double after = cost(next);
      if (!(after < before)) continue;
      state_ = std::move(next);
      return before - after + std::pow(100 * growth, 2);
    }
    return 0;
  }

  /// Updates the strengths and the noise from the evidence, and returns the fall in χ². `pull` is C⁻¹ r.
  double reweigh(const Vector& pull) {
    Vector explains = Vector::Zero(Strengths::count + 1), takes = explains;
    const Vector along = background_.directions.transpose() * pull, precision = prior_precision();
    for (Index s = 0; s < background_.present(); ++s) {
      explains[s] = strengths_[s] * along.dot(background_.covariances[s] * along);
      takes[s] = strengths_[s] * freedom_.cwiseProduct(background_.covariances[s]).sum();
    }
    for (Index p = 0; p < peak_.size(); ++p) {
      const auto group = static_cast<Index>(signal_.parameters()[p].group);
      explains[group] += precision[p] * std::pow(peak_[p] - prior_mean_[p], 2);
      takes[group] += 1 - precision[p] * covariance_(p, p);
    }
    double gained = 0;
    for (Index s = 0; s < Strengths::count; ++s) {
      if (s < background_.present() || s >= Background::sources) gained += strengths_.update(s, explains[s], takes[s]);
    }

    const double left = 1.0 * data_.size() * signal_.recorded() / signal_.model().bases.grid.points - takes.sum();
    const double noise =
        std::max(0.75 * measured_noise_, noise_ * noise_ * pull.norm() / std::sqrt(std::max(left, 10.0)));
    gained += 50 * std::pow(std::log(noise / noise_), 2);
    noise_ = noise;
    invert_spread();
    return gained;
  }

  SignalModel signal_;
  const Background& background_;
  Vector data_, prior_mean_;
  State state_;
  double measured_noise_, noise_;
  Strengths strengths_;
  Matrix inverse_;                 // (Uᵀ C U)⁻¹
  Matrix freedom_;                 // The same with the parameters integrated out.
  Matrix slopes_;                  // The last Jacobian.
  Vector peak_;                    // The last linearised posterior of the parameters: its mean,
  Matrix curvature_, covariance_;  // its precision and its covariance.
};

}  // namespace mcdrop::mrs
