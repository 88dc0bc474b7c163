#pragma once

#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/mrs/basis/moieties.hpp"
#include "mcdrop/mrs/basis/relaxation.hpp"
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

  /// What is known of one spectrum before it is fitted.
  struct Start {
    Eigen::VectorXd amplitudes;                     ///< A first guess.
    double doubt = 0;                               ///< How far off that may be beyond the usual, in mM.
    Index recorded = 0;                             ///< How many samples of the signal are not padding.
    Eigen::ArrayXd water{};                         ///< The water's lineshape, if it is known.
    std::shared_ptr<const WaterRemoval> removal{};  ///< What the signal went through, if not the model's own.
  };

  SignalModel(const FitModel& model, const Start& start)
      : model_(model),
        grid_(model.bases.grid),
        seconds_(grid_.times() * hz_at_3t),
        recorded_(start.recorded),
        removal_(start.removal ? start.removal : model.preprocess.water_removal()) {
    const double usual = worst_case(model.prior) / 2;
    add_metabolites(start);
    add_others(usual);
    add_voigt(start.water);
    add_ripples(usual * (start.water.size() > 0 ? 0.1 : 1));
    add_tissue(usual);
    add_response(usual);
    add_blend();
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
    State state{x, basis_, blended_moieties(x), mixed(others_, x, metabolites())};
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      double width = 0;
      for (const auto& [p, factor] : moiety.widths) width += factor * x[p];
      state.factors.col(j) = line(x(moiety.shifts).sum(), width);
      state.moieties.col(j).array() *= state.factors.col(j).array();
      state.sum += x[moiety.metabolite] * moiety.gain_at(x) * state.moieties.col(j);
    }
    state.voigt = known_shape_ * mixed(voigt_terms_, x, voigt_).array().exp();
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

    Eigen::MatrixXcd by_blend = Eigen::MatrixXcd::Zero(grid_.points, std::ssize(changes_));
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      const Signal fid = state.moieties.col(j).cwiseProduct(state.lineshape), one_mm = window(fid);
      slopes.col(moiety.metabolite) += moiety.gain_at(state.x) * one_mm;
      if (!all) continue;
      const double amplitude = state.x[moiety.metabolite] * moiety.gain_at(state.x);
      const Signal by_width = -pi * amplitude * window(seconds_ * fid.array());
      for (const auto& [p, factor] : moiety.widths) slopes.col(p) += factor * by_width;
      for (const Index p : moiety.shifts) slopes.col(p) -= 2.0 * i * by_width;
      if (moiety.gain) slopes.col(*moiety.gain) += state.x[moiety.metabolite] * one_mm;
      for (Index v = 0; v < by_blend.cols(); ++v)
        by_blend.col(v) += amplitude * changes_[v].col(j).cwiseProduct(state.factors.col(j));
    }
    if (all) {
      fill(blend_, by_blend, state.lineshape);
      fill(fine_, ripples_, state.sum.cwiseProduct(state.voigt));
    }
    slopes.array().colwise() *= state.response.array();
    if (all) slopes.middleCols(response_, responses_.cols()) = responses_.array().colwise() * state.flat_window.array();
    Eigen::MatrixXd parts(2 * slopes.rows(), slopes.cols());
    parts << slopes.real(), slopes.imag();
    return parts;
  }

  /// Water removal takes a little of the brain too. Left out, that would cost broad lines some 2 % of their area.
  Signal window(const Signal& fid) const { return removal_->window(fid); }

  /// The blend of the variants that the state has, a column for each metabolite.
  Eigen::MatrixXcd blended_basis(const State& state) const {
    Eigen::MatrixXcd moieties = blended_moieties(state.x);
    for (const Moieties::Rest& rest : rests_) moieties.col(rest.metabolite) += moieties.col(rest.column);
    return moieties.leftCols(metabolites());
  }

  /// Each metabolite's part of the signal, a column each.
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
    Index metabolite;
    std::vector<Index> shifts;                     // They add up.
    std::vector<std::pair<Index, double>> widths;  // They add up, each times its factor.
    std::optional<Index> gain{};

    double gain_at(const Eigen::VectorXd& x) const { return gain ? 1 + x[*gain] : 1; }
  };

  Eigen::MatrixXcd blended_moieties(const Eigen::VectorXd& x) const {
    Eigen::MatrixXcd moieties = basis_;
    for (Index v = 0; v < std::ssize(changes_); ++v) {
      if (x[blend_ + v] != 0) moieties += x[blend_ + v] * changes_[v];
    }
    return moieties;
  }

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

  /// The basis is the mean of the variants, and `changes_` are their departures from it.
  void add_metabolites(const Start& start) {
    const std::vector<std::string>& names = model_.bases.names;
    for (const GridBasis& variant : model_.bases.variants) {
      const Moieties moieties(grid_, names, variant.signals);
      rests_ = moieties.rests;
      changes_.push_back(moieties.signals);
    }
    basis_ = 0 * changes_.front();
    for (std::size_t v = 0; v < changes_.size(); ++v) basis_ += model_.bases.variants[v].share * changes_[v];
    for (Eigen::MatrixXcd& variant : changes_) variant -= basis_;
    if (changes_.size() == 1) changes_.clear();
    for (Index k = 0; k < metabolites(); ++k) {
      const double guess = start.amplitudes[k];
      if (names[k] == "Cho" && model_.bases.built_in && start.doubt == 0) {
        // Brains have next to no free choline, and a broad line cannot tell it from GPC and PC. So even the prior-free
        // fit lets it in only as far as the evidence asks, as it does in phantoms.
        add({{0, 0.3, ParameterGroup::choline}});
        continue;
      }
      add({{.mean = guess, .sd = 0.3 * (metabolite_prior(names[k]).wide.high + guess) + start.doubt, .guessed = 1}});
    }
  }

  /// The scanner's own pulses and timing are not known, so the basis may vary a little more than the variants do.
  void add_blend() {
    blend_ = size();
    for (std::size_t v = 0; v < changes_.size(); ++v) add({{0, 1.3 * std::sqrt(model_.bases.variants[v].share)}});
  }

  void add_others(double usual) {
    const Eigen::MatrixXcd& macromolecules = model_.background.macromolecules;
    add(others_, macromolecules.col(0), {.mean = 1, .sd = 0.25, .guessed = 1});
    for (Index j = 1; j < macromolecules.cols(); ++j)
      add(others_, macromolecules.col(j), {0, 1, ParameterGroup::macromolecules});
    for (const auto& [name, ppm, protons] : minor_singlets) {
      if (index_of(model_.bases.names, name)) continue;
      const Range range = metabolite_prior(name).wide;
      add(others_, grid_.signal({ppm, protons}),
          {.mean = usual * range.middle() / 2, .sd = 0.8 * usual * range.high, .guessed = 1});
    }
  }

  /// The terms of the line's logarithm: phase, shift, Lorentzian width, and Gaussian rate in 1/s². Where the water's
  /// lineshape is known they correct that, above all for water's shorter T2.
  void add_voigt(const Eigen::ArrayXd& water) {
    const bool known = water.size() > 0;
    known_shape_ = known ? water : Eigen::ArrayXd::Ones(grid_.points);
    voigt_ = size();
    add(voigt_terms_, Signal::Constant(grid_.points, i), {0, 0.5});
    add(voigt_terms_, 2 * pi * i * seconds_, {0, 4});
    const double water_t2_ms = 70 * std::pow(128 / model_.mhz(), 0.3);
    add(voigt_terms_, -pi * seconds_,
        {.mean = known ? width_of(metabolite_relaxation("Cr", model_.mhz()).t2_ms) - width_of(water_t2_ms) : 2.9,
         .sd = known ? 1.5 : 3.0,
         .guessed = 0.8});
    add(voigt_terms_, -seconds_.square(),
        known ? Parameter{0, 20, ParameterGroup::lineshape} : Parameter{.mean = 150, .sd = 200, .guessed = 0.8});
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

  /// The Lorentzian width that a T2 gives.
  double width_of(double t2_ms) const { return 1000 / (pi * t2_ms) / model_.mhz() / hz_at_3t; }

  /// Each moiety's own width and shift, as `Mixer` draws them. The widths also follow the published T2s, to a degree
  /// that the fit finds.
  void add_tissue(double usual) {
    const Index published = add({{0.5, 0.5}});
    const double creatine = width_of(metabolite_relaxation("Cr", model_.mhz()).t2_ms);
    for (Index k = 0; k < metabolites(); ++k) {
      const Index width = add({{0, 0.7 * usual, ParameterGroup::tissue}, {0, 0.6 * usual, ParameterGroup::tissue}});
      const double beyond_creatine =
          width_of(metabolite_relaxation(model_.bases.names[k], model_.mhz()).t2_ms) - creatine;
      moieties_.push_back({k, {width + 1}, {{width, 1}, {published, beyond_creatine}}});
    }
    const auto like = [&](const Range& range) {
      return Parameter{0, usual * (range.high - range.low) / 2, ParameterGroup::tissue};
    };
    std::map<int, Index> families;
    for (const auto& [methyl, k, column] : rests_) {
      if (!families.contains(methyl.family)) {
        const double decay = methyl.rest_rate * model_.te_ms() / metabolite_relaxation(methyl.name, model_.mhz()).t2_ms;
        Parameter gain = like(methyl.rest_gain);
        gain.mean = std::expm1(-decay);
        families[methyl.family] = add({like(methyl.width_hz), like(methyl.rest_width_hz), gain, like({-1, 1})});
      }
      const Index first = families[methyl.family];
      moieties_[k].widths.emplace_back(first, 1);
      Moiety rest = moieties_[k];
      rest.widths.emplace_back(first + 1, 1);
      rest.gain = first + 2;
      rest.shifts.push_back(first + 3);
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
    add(responses_, (-((ppm - centre_ppm) / 0.5).square()).exp(), {0, 0.7 * usual, ParameterGroup::suppression});
    // The edge of a water filter turns and bends the lines next to the water, the more so at low fields.
    for (const double centre : {4.17, 4.11, 4.05}) {
      const Eigen::ArrayXd bump = (-((ppm - centre) / 0.035).square()).exp();
      for (const Complex phase : {Complex(1), i}) {
        add(responses_, phase * bump, {0, 0.3 * usual * 128 / model_.mhz(), ParameterGroup::suppression});
      }
    }
  }

  const FitModel& model_;
  Grid grid_;
  Eigen::ArrayXd seconds_;
  Index recorded_;
  std::shared_ptr<const WaterRemoval> removal_;
  std::vector<Parameter> parameters_;
  Index voigt_ = 0, fine_ = 0, response_ = 0, blend_ = 0;  // Places among the parameters. The ripples are at `fine_`.
  std::vector<Moieties::Rest> rests_;
  std::vector<Moiety> moieties_;
  Eigen::MatrixXcd basis_;  // A column per moiety.
  std::vector<Eigen::MatrixXcd> changes_;
  Eigen::ArrayXd known_shape_;
  Eigen::MatrixXcd others_, voigt_terms_, ripples_, responses_;
};

}  // namespace mcdrop::mrs
