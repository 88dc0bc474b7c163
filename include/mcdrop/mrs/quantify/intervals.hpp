#pragma once

#include <Eigen/Core>
#include <array>
#include <string_view>

#include "mcdrop/mrs/signal/names.hpp"
#include "mcdrop/stats/gaussian.hpp"

namespace mcdrop::mrs {

/// `published` is Lee and Kim's: the network alone. `refined` joins it with a Bayesian fit of the physical model.
enum class Estimator { refined, published };

inline constexpr std::array<std::string_view, 2> estimator_names{"refined", "published"};
constexpr std::string_view name_of(Estimator estimator) { return estimator_names[static_cast<int>(estimator)]; }

/// Positive quantities, each taken as gamma distributed with a Gaussian's mean and SD. The cube root of such a variable
/// is close to normal (Wilson and Hilferty 1931), and a score is that root, standardised.
class Skewed {
 public:
  explicit Skewed(const Gaussian& moments)
      : mean_(moments.mean.cwiseMax(moments.sd() / 2)), root_sd_((moments.sd().array() / mean_).max(1e-6) / 3) {}

  Eigen::ArrayXd score(const Eigen::ArrayXd& values) const {
    return ((values / mean_).pow(1.0 / 3) - 1 + root_sd_.square()) / root_sd_;
  }

  Eigen::ArrayXd value(const Eigen::ArrayXd& scores) const {
    return mean_ * (1 - root_sd_.square() + scores * root_sd_).max(0).cube();
  }

 private:
  Eigen::ArrayXd mean_, root_sd_;
};

/// The scores between which the truth lay in 95 % of held-out simulations.
struct IntervalLimits {
  static constexpr Index columns = 4 * std::ssize(estimator_names);

  /// The low end's column in `scores`, which the high end's follows.
  static Index column(Estimator estimator, bool ratios) { return 4 * static_cast<Index>(estimator) + (ratios ? 2 : 0); }

  Eigen::MatrixXd scores{};   ///< A row per reported quantity.
  Index spectra = 0;          ///< How many simulations it rests on.
  double most_uncertain = 0;  ///< The %uncertainty of tCr above which the network has not recognised a spectrum.
  bool stored = true;         ///< If not, the model's file is of format version 1, and this was found as it was read.
};

}  // namespace mcdrop::mrs
