#pragma once

#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>
#include <vector>

#include "mcdrop/mrs/basis/moieties.hpp"
#include "mcdrop/mrs/fit/fit_model.hpp"
#include "mcdrop/mrs/fit/strengths.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/simulate/minor_singlets.hpp"

namespace mcdrop::mrs {

/// A Gaussian prior.
struct Parameter {
  double mean, sd;
  ParameterGroup group = ParameterGroup::none;
  double guessed = 0;  ///< The share of its precision that only steadies the steps: the prior-free fit drops that.
};

/// The window of a brain's preprocessed spectrum as a function of its parameters:
///
///     response(ppm) · FT[ lineshape(t) · (Σ amplitude · moiety(t) · own width and shift(t) + macromolecules(t)) ]
///
/// The metabolites' amplitudes come first, in mM of a usual brain. Then come the other coarse parameters, which are
/// enough to find the lines. Widths and shifts are in Hz at 3 T.
class SignalModel {
 public:
  /// The model at some parameters.
  struct State {
    Eigen::VectorXd x;
    Eigen::MatrixXcd factors{};   ///< For each moiety: its own width and shift.
    Eigen::MatrixXcd moieties{};  ///< With `factors`, for 1 mM, before the lineshape.
    Signal sum{};                 ///< The sum of all signals, before the lineshape.
    Signal voigt{}, lineshape{};  ///< Both hold the phase and the shift that alignment left.
    Signal response{}, flat_window{};
    Eigen::VectorXd window{};  ///< The real parts, then the imaginary parts.
  };

  /// `amplitudes` is a first guess, and only `recorded` samples of the signal are not padding.
  SignalModel(const FitModel& model, double mhz, const Eigen::VectorXd& amplitudes, Index recorded)
      : model_(model), grid_(model.bases.grid), seconds_(grid_.times() * hz_at_3t), recorded_(recorded) {
    const double usual = worst_case(model.prior) / 2;
    add_metabolites(mhz, amplitudes);
    add_others(usual);
    add_voigt();
    add_ripples(usual);
    add_tissue(usual);
    add_response(usual);
    echo_ = add({{0.5, 0.5}});
  }

  const FitModel& model() const { return model_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  Index size() const { return std::ssize(parameters_); }
  Index metabolites() const { return model_.bases.size(); }
  Index recorded() const { return recorded_; }

  /// The place of the phase, which the shift and the Lorentzian width follow.
  Index phase() const { return voigt_; }

  /// What multiplies a signal to shift and broaden it.
  Signal line(double shift, double width) const {
    return lorentzian(shift, width, grid_.points, grid_.span_ppm / hz_at_3t);
  }

  State at(const Eigen::VectorXd& x) const {
    State state{x, basis_, basis_ + x[echo_] * echo_change_, mixed(others_, x, metabolites())};
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      double width = 0;
      for (const Index p : moiety.widths) width += x[p];
      state.factors.col(j) = line(x[moiety.shift], width);
      state.moieties.col(j).array() *= state.factors.col(j).array();
      state.sum += x[moiety.metabolite] * moiety.gain_at(x) * state.moieties.col(j);
    }
    state.voigt = mixed(voigt_terms_, x, voigt_).array().exp();
    state.voigt.tail(grid_.points - recorded_).setZero();
    state.lineshape = state.voigt.array() * (1 + mixed(ripples_, x, fine_).array());
    state.response = 1 + mixed(responses_, x, response_).array();
    state.flat_window = window(state.sum.cwiseProduct(state.lineshape));
    state.window = stacked(state.flat_window.cwiseProduct(state.response));
    return state;
  }

  /// The derivatives of `window` by the coarse parameters, or by all.
  Eigen::MatrixXd jacobian(const State& state, bool all) const {
    Eigen::MatrixXcd slopes = Eigen::MatrixXcd::Zero(grid_.window_points, all ? size() : fine_);
    const auto fill = [&](Index first, const Eigen::MatrixXcd& terms, const Signal& factor) {
      for (Index j = 0; j < terms.cols(); ++j) slopes.col(first + j) = window(terms.col(j).cwiseProduct(factor));
    };
    fill(metabolites(), others_, state.lineshape);
    fill(voigt_, voigt_terms_, state.sum.cwiseProduct(state.lineshape));

    Signal by_echo = Signal::Zero(grid_.points);
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      const Signal fid = state.moieties.col(j).cwiseProduct(state.lineshape), one_mm = window(fid);
      slopes.col(moiety.metabolite) += moiety.gain_at(state.x) * one_mm;
      if (!all) continue;
      const double amplitude = state.x[moiety.metabolite] * moiety.gain_at(state.x);
      const Signal by_width = -pi * amplitude * window(seconds_ * fid.array());
      for (const Index p : moiety.widths) slopes.col(p) += by_width;
      slopes.col(moiety.shift) -= 2.0 * i * by_width;
      if (moiety.gain) slopes.col(*moiety.gain) += state.x[moiety.metabolite] * one_mm;
      by_echo += amplitude * echo_change_.col(j).cwiseProduct(state.factors.col(j));
    }
    if (all) {
      fill(echo_, by_echo, state.lineshape);
      fill(fine_, ripples_, state.sum.cwiseProduct(state.voigt));
    }
    slopes.array().colwise() *= state.response.array();
    if (all) slopes.middleCols(response_, responses_.cols()) = responses_.array().colwise() * state.flat_window.array();
    Eigen::MatrixXd parts(2 * slopes.rows(), slopes.cols());
    parts << slopes.real(), slopes.imag();
    return parts;
  }

  /// Each metabolite's signal, a column each.
  Eigen::MatrixXcd shares(const State& state) const {
    Eigen::MatrixXcd result = Eigen::MatrixXcd::Zero(grid_.points, metabolites());
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Index k = moieties_[j].metabolite;
      result.col(k) += state.x[k] * moieties_[j].gain_at(state.x) * state.moieties.col(j).cwiseProduct(state.lineshape);
    }
    return result;
  }

 private:
  static constexpr Complex i{0, 1};
  static constexpr double pi = std::numbers::pi;

  /// The places of the parameters that a column of the basis takes.
  struct Moiety {
    Index metabolite, shift;
    std::vector<Index> widths;  // They add up.
    std::optional<Index> gain{};

    double gain_at(const Eigen::VectorXd& x) const { return gain ? 1 + x[*gain] : 1; }
  };

  /// Water removal takes a little of the brain too. Left out, that would cost broad lines some 2 % of their area.
  Signal window(const Signal& fid) const { return model_.preprocess.water_removal().window(fid); }

  /// The columns of `terms`, weighted by the parameters from `first` on.
  static Signal mixed(const Eigen::MatrixXcd& terms, const Eigen::VectorXd& x, Index first) {
    return combination(terms, x.segment(first, terms.cols()));
  }

  /// Adds parameters, and gives the index of the first.
  Index add(std::initializer_list<Parameter> more) {
    parameters_.insert(parameters_.end(), more);
    return size() - std::ssize(more);
  }

  /// A parameter that multiplies a new column of `terms`.
  void add(Eigen::MatrixXcd& terms, const Signal& term, const Parameter& parameter) {
    terms.conservativeResize(term.size(), terms.cols() + 1);
    terms.rightCols(1) = term;
    parameters_.push_back(parameter);
  }

  /// The basis is a blend of the two variants at this field, which differ in their effective echo time.
  void add_metabolites(double mhz, const Eigen::VectorXd& amplitudes) {
    const std::vector<std::string>& names = model_.bases.names;
    const std::vector<GridBasis> variants = model_.bases.nearest(mhz);
    const Moieties first(grid_, names, variants.front().signals), last(grid_, names, variants.back().signals);
    basis_ = first.signals;
    echo_change_ = last.signals - first.signals;
    rests_ = first.rests;
    for (Index k = 0; k < metabolites(); ++k) {
      add({{.mean = amplitudes[k], .sd = 0.3 * (metabolite_prior(names[k]).wide.high + amplitudes[k]), .guessed = 1}});
    }
  }

  void add_others(double usual) {
    const Eigen::MatrixXcd& macromolecules = model_.background.macromolecules;
    add(others_, macromolecules.col(0), {.mean = 1, .sd = 0.2, .guessed = 1});
    for (Index j = 1; j < macromolecules.cols(); ++j)
      add(others_, macromolecules.col(j), {0, 1, ParameterGroup::macromolecules});
    for (const auto& [name, ppm, protons] : minor_singlets) {
      if (index_of(model_.bases.names, name)) continue;
      const Range range = metabolite_prior(name).wide;
      add(others_, grid_.signal({ppm, protons}),
          {.mean = usual * range.middle() / 2, .sd = 0.8 * usual * range.high, .guessed = 1});
    }
  }

  /// The terms of the line's logarithm: phase, shift, Lorentzian width, and Gaussian rate in 1/s².
  void add_voigt() {
    voigt_ = size();
    add(voigt_terms_, Signal::Constant(grid_.points, i), {0, 0.5});
    add(voigt_terms_, 2 * pi * i * seconds_, {0, 4});
    add(voigt_terms_, -pi * seconds_, {.mean = 2.9, .sd = 3, .guessed = 0.8});
    add(voigt_terms_, -seconds_.square(), {.mean = 150, .sd = 200, .guessed = 0.8});
    fine_ = size();
  }

  /// How the lineshape departs from a Voigt line: by bumps in time, and by an eddy current's passing phase.
  void add_ripples(double usual) {
    for (const double centre : {0.07, 0.11, 0.16, 0.23}) {
      const Signal bump = (seconds_ / centre * (1 - seconds_ / centre).exp()).square().cube();
      for (const Complex phase : {Complex(1), i}) {
        add(ripples_, phase * bump, {0, 8 * centre * centre * std::sqrt(usual), ParameterGroup::lineshape});
      }
    }
    for (const double lifetime : {0.025, 0.07}) {
      add(ripples_, i * (-seconds_ / lifetime).exp(), {0, 0.15 * std::sqrt(usual), ParameterGroup::lineshape});
    }
  }

  /// Each moiety's own width and shift, as `Mixer` draws them, but centred on the basis: a mean would bias noisy
  /// spectra more than clean ones.
  void add_tissue(double usual) {
    for (Index k = 0; k < metabolites(); ++k) {
      const Index width = add({{0, 0.7 * usual, ParameterGroup::tissue}, {0, 0.6 * usual, ParameterGroup::tissue}});
      moieties_.push_back({k, width + 1, {width}});
    }
    const auto like = [&](const Range& range) {
      return Parameter{0, usual * (range.high - range.low) / 2, ParameterGroup::tissue};
    };
    std::map<int, Index> families;
    for (const auto& [methyl, k, column] : rests_) {
      if (!families.contains(methyl.family)) {
        families[methyl.family] = add({like(methyl.width_hz), like(methyl.rest_width_hz), like(methyl.rest_gain)});
      }
      const Index first = families[methyl.family];
      moieties_[k].widths.push_back(first);
      Moiety rest = moieties_[k];
      rest.widths.push_back(first + 1);
      rest.gain = first + 2;
      moieties_.push_back(rest);
    }
  }

  /// The terms of `draw_response`.
  void add_response(double usual) {
    const double first = grid_.window_ppm, last = first - (grid_.window_points - 1) * grid_.step_ppm();
    const Eigen::ArrayXd ppm = Eigen::ArrayXd::LinSpaced(grid_.window_points, first, last);
    response_ = size();
    add(responses_, i * (ppm - 3), {0, 0.1 * usual, ParameterGroup::response});
    add(responses_, ppm - 3, {0, 0.035 * usual, ParameterGroup::response});
    add(responses_, (-((ppm - centre_ppm) / 0.5).square()).exp(), {0, 0.7 * usual, ParameterGroup::response});
  }

  const FitModel& model_;
  Grid grid_;
  Eigen::ArrayXd seconds_;
  Index recorded_;
  std::vector<Parameter> parameters_;
  Index voigt_ = 0, fine_ = 0, response_ = 0, echo_ = 0;  // Places among the parameters. The ripples are at `fine_`.
  std::vector<Moieties::Rest> rests_;
  std::vector<Moiety> moieties_;
  Eigen::MatrixXcd basis_, echo_change_;  // A column per moiety.
  Eigen::MatrixXcd others_, voigt_terms_, ripples_, responses_;
};

}  // namespace mcdrop::mrs
