#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "mcdrop/backend/backend.hpp"

namespace mcdrop {

/// How the passes' masks are drawn. Either way, each pass is an exact Bernoulli draw. Orthogonal masks are chosen
/// together, and reach the same precision in fewer passes; independent ones are the published scheme.
enum class Masks { orthogonal, independent };

/// What turns logits into probabilities. Under `softmax` each position has one class, and a single channel stands for
/// two classes. Under `sigmoid` each channel is a class by itself, and classes may overlap.
enum class Activation { softmax, sigmoid };

struct PredictOptions {
  Index passes = 50;
  std::optional<double> dropout{};  ///< Overrides the rate of every dropout layer.
  Masks masks = Masks::orthogonal;
  std::uint64_t seed = 0;
  int threads = 0;  ///< 0 stands for the back end's default.
  /// Called on the caller's thread as examples are finished. It may throw to stop the prediction.
  std::function<void(Index done, Index total)> progress{};
  std::stop_token stop{};  ///< On request, from any thread, the prediction ends its pass and throws `Cancelled`.
  /// A rate for each dropout layer, in the order of their calls. These override `dropout` and the layers' own.
  std::vector<double> rates{};
  /// Turns on only this many dropout layers, counted from the end. What comes before them runs once for all passes.
  std::optional<Index> last_layers{};
  Precision precision = Precision::automatic;  ///< The other choice is `fp32`.
  /// A size for each spatial axis. If it is given, the network sees sliding windows, whose outputs are blended.
  std::vector<Index> window{};
  double overlap = 0.25;  ///< The share of a window that the next one covers too.
  /// Called after each pass with the share of all the work that is done. Calls come from any thread, and may overlap.
  std::function<void(double share)> on_pass{};
  std::string output{};  ///< The name of the output to take, if it is not the first. No other is computed.
  /// For `classify`, the output's axis of classes. By default it is the one that the network's last layer made.
  std::optional<Index> axis{};
  /// For `predict`, the name of an output that is the logarithm of the variance of the data's own noise.
  std::string log_variance{};
  /// An example stops before `passes` once the standard errors of its means are all below this.
  std::optional<double> until{};
  /// Without standard errors, orthogonal passes come in longer blocks, which give a more precise variance.
  bool standard_error = true;
  bool share_masks = true;         ///< If false, each example has its own masks, keyed by its number.
  Index first_example = 0;         ///< The number of the first input, for a data set that comes in batches.
  std::vector<double> overlaps{};  ///< One for each size of `window`, in place of `overlap`.
  /// A factor on the odds of each layer's own rate, and for `classify` a divisor of the logits. `calibrate` fits both.
  double rate_factor = 1, temperature = 1;
};

/// Throws unless the options can give a variance.
inline void validate(const PredictOptions& options) {
  if (options.passes < 2) fail<ArgumentError>("expected at least 2 passes, for a variance, got ", options.passes);
  if (options.dropout) check_dropout_rate(*options.dropout);
  if (options.until && !(*options.until > 0 && options.standard_error)) {
    fail<ArgumentError>("until: expected a positive standard error, got ", *options.until);
  }
}

}  // namespace mcdrop
