#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "mcdrop/mc/calibration.hpp"

namespace mcdrop {

/// `auto [mean, variance]` binds the first two members.
template <class T>
struct Prediction {
  Tensor<T> mean;
  Tensor<T> variance;                     ///< The variance of one pass, not that of the mean.
  Precision precision = Precision::fp32;  ///< What the passes ran in: `int8` if those of any example did.
  Tensor<T> standard_error{};             ///< The Monte Carlo error of `mean`: how far it would move with the seed.
  std::vector<Index> passes{};            ///< The number of passes that ran for each example.
  /// With `log_variance`, the two parts of `variance` (Kendall and Gal 2017): the passes' own, and the data's noise.
  Tensor<T> epistemic{}, aleatoric{};
  SharedCalibration calibration{};

  /// Bounds that hold the truth with this probability. It throws unless the network is calibrated.
  Interval<T> interval(double level) const {
    return expect_calibration(calibration, false).interval(mean, variance, level);
  }

  static constexpr std::tuple bound_members{&Prediction::mean, &Prediction::variance};
};

/// The entropies are in nats. They have one channel under a softmax, and one for each class under sigmoids.
/// A structured binding binds the first four members.
template <class T>
struct Classification {
  Tensor<T> probabilities;       ///< The mean over the passes.
  Tensor<T> predictive_entropy;  ///< The entropy of that mean: all the uncertainty.
  Tensor<T> expected_entropy;    ///< The mean of each pass's entropy: what the data leaves open.
  Tensor<T> mutual_information;  ///< What the network is unsure of (BALD): their difference, less its sampling bias.
  Tensor<T> variance{};          ///< The variance of the probabilities.
  /// (examples, passes, classes): how many positions each pass gives to each class. Empty without spatial axes.
  Tensor<T> volumes{};
  Precision precision = Precision::fp32;
  Tensor<T> standard_error{};   ///< The Monte Carlo error of `probabilities`.
  std::vector<Index> passes{};  ///< The passes that ran for each example. The volumes of later ones are NaN.
  Tensor<T> votes{};  ///< The share of the passes that give each position to each class. Empty without spatial axes.
  Tensor<T> agreement{};  ///< (examples, classes): the Dice overlap of two passes. It is NaN if no pass has the class.
  Tensor<T> quality{};  ///< For each example, the mean agreement of the classes that occur, other than the background.
  Index axis = 1;       ///< The axis of the classes.
  Activation activation = Activation::softmax;
  SharedCalibration calibration{};

  /// 1 for each class in a set that holds the true one with this probability, and 0 for the others. This and
  /// `volume_interval` throw unless the network is calibrated.
  Tensor<T> sets(double level) const { return expect_calibration(calibration, true).sets(probabilities, level); }
  /// Bounds of shape (examples, classes) that hold each true volume with this probability.
  Interval<T> volume_interval(double level) const {
    return expect_calibration(calibration, true).volume_interval(volumes, level);
  }

  static constexpr std::tuple bound_members{&Classification::probabilities, &Classification::predictive_entropy,
                                            &Classification::expected_entropy, &Classification::mutual_information};
};

/// A result whose structured binding takes only its `bound_members`, so that adding a member breaks no caller.
template <class Result>
concept PartlyBound = requires { std::remove_cvref_t<Result>::bound_members; };

template <std::size_t I, PartlyBound Result>
auto&& get(Result&& result) {
  return std::forward<Result>(result).*std::get<I>(std::remove_cvref_t<Result>::bound_members);
}

}  // namespace mcdrop

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard asks for these specialisations.
template <class T>
struct std::tuple_size<mcdrop::Prediction<T>> : std::integral_constant<std::size_t, 2> {};
template <class T>
struct std::tuple_size<mcdrop::Classification<T>> : std::integral_constant<std::size_t, 4> {};
template <std::size_t I, class T>
struct std::tuple_element<I, mcdrop::Prediction<T>> : std::type_identity<mcdrop::Tensor<T>> {};
template <std::size_t I, class T>
struct std::tuple_element<I, mcdrop::Classification<T>> : std::type_identity<mcdrop::Tensor<T>> {};
// NOLINTEND(bugprone-std-namespace-modification)
