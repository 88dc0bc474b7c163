#pragma once

// Tells the ON and OFF transients of MEGA-PRESS apart by their signals, since no vendor's order can be trusted. The
// pulses that edit GABA also saturate NAA's methyl line, and leave creatine and choline alone.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "mcdrop/mrs/prepare/registration.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/stats/outliers.hpp"

namespace mcdrop::mrs::detail {

/// The shifts of creatine and choline, which are the same in both conditions.
inline constexpr Range unedited_band{2.7, 3.6};

/// Whether the residual water comes and goes in turns, as it does under pulses that edit for glutathione.
inline bool saturates_water_in_turns(const Eigen::MatrixXcd& signals, double bandwidth_hz, double mhz) {
  const Registration registration(bandwidth_hz, mhz);
  std::vector<double> water;
  for (const auto& signal : signals.colwise()) {
    if (!signal.isZero(0)) water.push_back(registration.band(signal, centre_ppm, 0.25).norm());
  }
  for (std::size_t block = 1; block <= 8 && 4 * block <= water.size(); block *= 2) {
    for (const std::size_t lag : {std::size_t{0}, block / 2}) {
      std::array<std::vector<double>, 2> halves;
      for (std::size_t k = 0; k < water.size(); ++k) halves[(k + lag) / block % 2].push_back(water[k]);
      if (std::abs(std::log(mcdrop::median_of(halves[0]) / mcdrop::median_of(halves[1]))) > std::log(5)) return true;
    }
  }
  return false;
}

/// A series whose transients have been aligned all together. They are numbered as `Average::offsets` are.
class EditedSeries {
 public:
  using Split = Eigen::Array<bool, Eigen::Dynamic, 1>;  ///< Whether each transient is ON.

  EditedSeries(const Eigen::MatrixXcd& signals, const Average& all, double bandwidth_hz, double mhz)
      : registration_(bandwidth_hz, mhz), all_(all), count_(std::ssize(all.offsets)), aligned_(signals.rows(), count_) {
    for (Index k = 0; k < count_; ++k) aligned_.col(k) = all.offsets[k].removed_from(signals, bandwidth_hz);
    mirrored_ = registration_.band(all.samples, downfield).norm() > registration_.band(all.samples, upfield).norm();
  }

  const Eigen::MatrixXcd& aligned() const { return aligned_; }

  /// There is no split unless about half of the transients lack much of the NAA, and nothing else.
  std::optional<Split> split() const {
    const std::pair<Eigen::ArrayXd, double> found = sizes_near(2.0);
    const Eigen::ArrayXd& naa = found.first;
    const auto gap = [&](const Split& on) { return mean_of(naa, !on) - mean_of(naa, on); };
    Split own = naa < naa.mean();
    for (int round = 0; round < 5; ++round) own = naa < mean_of(naa, own) + gap(own) / 2;
    Split regular = in_blocks(1);
    for (Index block = 1; block <= (all_.offsets.back().column + 1) / 2; ++block) {
      for (const Split& on : {in_blocks(block), Split(!in_blocks(block))}) {
        if (is_even(on, 0.45) && !(gap(on) <= gap(regular))) regular = on;
      }
    }
    // A regular order shows even where each transient is too noisy to speak for itself, and where stray echoes of the
    // editing pulses make some of ON look like OFF. But if some of its OFF clearly lack NAA, it is not the true order.
    const bool clear = gap(own) > 4.5 * found.second;
    const bool in_order = gap(regular) * std::sqrt(count_ / 4.0) > 6 * found.second &&
                          (!clear || (own && !regular).count() <= 0.015 * count_);
    const Split on = in_order ? regular : own;
    const auto share_left = [&](const Eigen::ArrayXd& sizes) { return mean_of(sizes, on) / mean_of(sizes, !on); };
    const bool edited = (in_order || clear) && is_even(on, 0.35) && share_left(naa) < 0.7 &&
                        is_within(share_left(sizes_near(unedited_band.middle()).first), 0.8, 1.3);
    return edited ? std::optional(on) : std::nullopt;
  }

 private:
  static double mean_of(const Eigen::ArrayXd& values, const Split& chosen) {
    return chosen.select(values, 0).sum() / chosen.count();
  }

  bool is_even(const Split& on, double least) const { return is_within(1.0 * on.count() / count_, least, 1 - least); }

  /// The size of each transient's lines near `ppm` beside the mean's, and the SD of that, from the water's other side.
  std::pair<Eigen::ArrayXd, double> sizes_near(double ppm) const {
    Signal pattern = registration_.band(all_.samples, mirrored_ ? 2 * centre_ppm - ppm : ppm, 0.45);
    pattern /= pattern.squaredNorm();
    Eigen::ArrayXd sizes(count_);
    double variance = 0;
    for (Index k = 0; k < count_; ++k) {
      const Signal transient = registration_.windowed(aligned_.col(k));
      sizes[k] = pattern.dot(transient).real();
      variance += std::norm(pattern.conjugate().dot(transient)) / 2 / count_;
    }
    return {sizes, std::sqrt(variance)};
  }

  /// The conditions take turns, `block` transients at a time.
  Split in_blocks(Index block) const {
    return Split::NullaryExpr(count_, [&](Index k) { return all_.offsets[k].column / block % 2 == 0; });
  }

  Registration registration_;
  const Average& all_;
  Index count_;
  Eigen::MatrixXcd aligned_;
  bool mirrored_ = false;
};

}  // namespace mcdrop::mrs::detail
