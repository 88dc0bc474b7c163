#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <vector>

#include "mcdrop/mrs/signal/fid.hpp"

namespace mcdrop::mrs {

/// A selective pulse. The shapes are generic ones, of the kinds that scanners use.
struct Pulse {
  enum class Shape {
    ideal,      ///< It takes no time and turns every proton alike.
    sinc,       ///< A sinc under a Hamming window, as in PRESS and SPECIAL.
    adiabatic,  ///< A linear frequency sweep with tapered ends (WURST), as in LASER and semi-LASER.
    gaussian    ///< As in editing. Its bandwidth is the full width of what it inverts, at half height.
  };

  Shape shape = Shape::ideal;
  double ms = 0;
  double bandwidth_hz = 0;
  double degrees = 180;  ///< An adiabatic pulse ignores this.

  /// The field γB₁ in Hz, at the middles of `steps` equal steps. Its argument is the pulse's phase.
  Signal waveform(Index steps) const {
    using std::numbers::pi;
    const double seconds = ms / 1000, cycles = bandwidth_hz * seconds;
    const Signal field = Signal::NullaryExpr(steps, [&](Index n) -> Complex {
      const double t = (n + 0.5) / steps - 0.5, x = pi * cycles * t;
      if (shape == Shape::sinc) return (0.54 + 0.46 * std::cos(2 * pi * t)) * (x == 0 ? 1 : std::sin(x) / x);
      if (shape == Shape::gaussian) return std::exp(-std::pow(cycles * t / 0.26, 2) / 2);
      return std::polar(1 - std::pow(std::sin(pi * t), 16), x * t);
    });
    if (shape != Shape::adiabatic) return field * (degrees / 360 / seconds / field.real().mean());
    constexpr double adiabaticity = 4;  // At 4 the pulse inverts 99.6 % of the magnetisation.
    return field * std::sqrt(adiabaticity * bandwidth_hz / seconds / (2 * pi));
  }
};

/// What a field, whose parts are in Hz, does to a lone proton in `seconds`. State 0 is down, and state 1 up.
inline Eigen::Matrix2cd rotation(Complex transverse_hz, double longitudinal_hz, double seconds) {
  const double hz = std::sqrt(std::norm(transverse_hz) + longitudinal_hz * longitudinal_hz) + 1e-12;
  const double cosine = std::cos(std::numbers::pi * hz * seconds);
  const Complex sine(0, -std::sin(std::numbers::pi * hz * seconds) / hz);
  return Eigen::Matrix2cd{{cosine - sine * longitudinal_hz, sine * transverse_hz},
                          {sine * std::conj(transverse_hz), cosine + sine * longitudinal_hz}};
}

}  // namespace mcdrop::mrs
