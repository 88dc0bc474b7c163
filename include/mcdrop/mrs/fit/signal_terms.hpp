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
#include "mcdrop/mrs/fit/findings.hpp"
#include "mcdrop/mrs/fit/fit_model.hpp"
#include "mcdrop/mrs/fit/strengths.hpp"
#include "mcdrop/mrs/fit/water_lineshape.hpp"
#include "mcdrop/mrs/prepare/water_removal.hpp"
#include "mcdrop/mrs/simulate/minor_singlets.hpp"

namespace mcdrop::mrs {

/// A Gaussian prior.
struct Parameter {
  double mean, sd;
  ParameterGroup group = ParameterGroup::none;
  double guessed = 0;  ///< The share of its precision that only steadies the steps: the prior-free fit drops that.
};

/// The terms that make up a `SignalModel`, each with its parameter and that parameter's prior.
///
/// The metabolites' amplitudes come first, in mM of a usual brain. Then come the other coarse parameters, which are
/// enough to find the lines. Widths and shifts are in Hz at 3 T.
///
/// The signals of an edited scan lie end to end, in time and in the window, and share all but a few parameters.
class SignalTerms {
 public:
  /// What is known of one spectrum before it is fitted.
  struct Start {
    Eigen::VectorXd amplitudes;                     ///< A first guess.
    double doubt = 0;                               ///< How far off that may be beyond the usual, in mM.
    Index recorded = 0;                             ///< How many samples of the signal are not padding.
    std::optional<WaterLineshape> water{};          ///< The water's lineshape, if it is known.
    std::shared_ptr<const WaterRemoval> removal{};  ///< What the signal went through, if not the model's own.
    std::vector<StrayPeak> strays{};                ///< Singlets to fit besides the basis.
  };

  SignalTerms(const FitModel& model, const Start& start)
      : model_(model),
        grid_(model.bases.grid),
        signals_(model.bases.signals()),
        seconds_(grid_.times().replicate(signals_, 1) * hz_at_3t),
        recorded_(start.recorded),
        removal_(start.removal ? start.removal : model.preprocess.water_removal()) {
    add_metabolites(start);
    add_others(start.strays);
    add_voigt(start);
    add_tissue();
    add_response();
    add_blend();
  }

  const FitModel& model() const { return model_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  Index size() const { return std::ssize(parameters_); }
  Index metabolites() const { return model_.bases.size(); }
  Index recorded() const { return recorded_; }

  /// The places of the stray peaks' amplitudes.
  const std::vector<Index>& strays() const { return strays_; }

  /// How many parameters, from the first, are amplitudes.
  Index amplitudes() const { return broad_; }

  /// The place of the phase, which the shift and the Lorentzian width follow.
  Index phase() const { return voigt_; }

  /// What multiplies a signal to shift and broaden it.
  Signal line(double shift, double width) const {
    return lorentzian(shift, width, grid_.points, grid_.span_ppm / hz_at_3t).replicate(signals_, 1);
  }

  /// The signals of lone protons. Editing pulses take those near 1.9 ppm out of ON.
  Signal singlet(double ppm, double protons = 1) const {
    Signal lines = grid_.signal({ppm, protons}).replicate(signals_, 1);
    lines.tail(lines.size() - grid_.points) *= 1 - std::exp(-std::pow((ppm - 1.9) / 0.35, 4));
    return lines;
  }

 protected:
  static constexpr Complex i{0, 1};
  static constexpr double pi = std::numbers::pi;
  static constexpr std::array bump_centres{0.07, 0.11, 0.16, 0.23};
  static constexpr double usual = 0.5;  // How far usual tissue and a usual scan depart from ideal ones, from 0 to 1.

  /// The places of the parameters that a column of the basis takes.
  struct Moiety {
    Index metabolite;
    std::vector<Index> shifts;                     // They add up.
    std::vector<std::pair<Index, double>> widths;  // They add up, each times its factor.
    std::optional<Index> gain{};

    double gain_at(const Eigen::VectorXd& x) const { return gain ? 1 + x[*gain] : 1; }
  };

  const FitModel& model_;
  Grid grid_;
  Index signals_;
  Eigen::ArrayXd seconds_;
  Index recorded_;
  std::shared_ptr<const WaterRemoval> removal_;
  std::vector<Parameter> parameters_;
  // Where each kind of parameter starts. The coarse ones end at `fine_`, where the ripples start.
  Index broad_ = 0, voigt_ = 0, fine_ = 0, response_ = 0, blend_ = 0;
  std::vector<Moieties::Rest> rests_;
  std::vector<Moiety> moieties_;
  std::vector<Index> strays_;
  Eigen::MatrixXcd basis_;  // A column per moiety.
  std::vector<Eigen::MatrixXcd> changes_;
  Eigen::ArrayXd known_shape_;
  Eigen::MatrixXcd singlets_, voigt_terms_, ripples_, responses_;

 private:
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
  /// Edited variants differ in several things at once, so it takes more to undo one of them alone.
  void add_blend() {
    blend_ = size();
    const double reach = signals_ > 1 ? 2 : 1.3;
    for (std::size_t v = 0; v < changes_.size(); ++v) add({{0, reach * std::sqrt(model_.bases.variants[v].share)}});
  }

  /// A line with an amplitude and, to first order, a phase, a width and a shift. The SDs are those of their terms.
  void add_line(const Signal& line, const Parameter& amplitude, double phase_sd, double width_sd) {
    const Signal timed = pi * seconds_ * line.array();
    add(singlets_, line, amplitude);
    add(singlets_, i * line, {0, phase_sd});
    for (const Complex phase : {Complex(1), i}) add(singlets_, phase * timed, {0, width_sd});
  }

  Signal in_on_only(const Signal& signal) const {
    Signal both = Signal::Zero(basis_.rows());
    both.tail(grid_.points) = signal.head(grid_.points);
    return both;
  }

  /// What ON keeps of the acetyl lines depends on the pulses' exact shape and frequency. The co-edited macromolecules'
  /// two lines follow their published shapes and proportion only roughly.
  void add_edited_lines() {
    add_line(in_on_only(grid_.signal({2.008})), {0, 3}, 1, 4);
    add(singlets_, in_on_only(grid_.signal({2.042})), {0, 0.7});
    add_line(in_on_only(grid_.signal(coedited_at_09)), {0, 0.35}, 0.1, 4);
    const Signal timed = pi * seconds_ * in_on_only(grid_.signal(coedited_at_3)).array();
    for (const Complex phase : {Complex(1), i}) add(singlets_, phase * timed, {0, 5});
  }

  void add_others(const std::vector<StrayPeak>& strays) {
    add({{.mean = 1, .sd = 0.4, .guessed = 1}});
    for (Index j = 1; j < model_.background.macromolecules.cols(); ++j) add({{0, 1, ParameterGroup::macromolecules}});
    singlets_.resize(basis_.rows(), 0);
    for (const auto& [name, ppm, protons] : minor_singlets) {
      if (index_of(model_.bases.names, name)) continue;
      const Range range = metabolite_prior(name).wide;
      add(singlets_, singlet(ppm, protons),
          {.mean = usual * range.middle() / 2, .sd = 0.8 * usual * range.high, .guessed = 1});
    }
    for (const StrayPeak& stray : strays) {
      const double size = std::abs(stray.protons) + 1;
      strays_.push_back(this->size());
      add_line(singlet(stray.ppm), {stray.protons, 3 * size}, 0.1 * size, size);
    }
    if (signals_ > 1) add_edited_lines();
    // The macromolecules have a width and a shift of their own. A measured shape holds the width of the scan that it
    // came from, so the width may be negative.
    broad_ = add({{0, 3}, {0, 0.7}});
  }

  /// A bump in time that is 1 at `centre`, in seconds.
  Eigen::ArrayXd bump_at(double centre) const {
    return (seconds_ / centre * (1 - seconds_ / centre).exp()).square().cube();
  }

  /// The terms of the line's logarithm: phase, shift, Lorentzian width, Gaussian rate in 1/s², and the passing phases
  /// of an eddy current or a lopsided line. A water scan tells the Gaussian rate, and but for T2 the width. Each has a
  /// group of its own, so that the fit lets go of one that the spectrum contradicts.
  void add_voigt(const Start& start) {
    const auto& water = start.water;
    known_shape_ = (water ? water->departure : Eigen::ArrayXd::Ones(grid_.points)).replicate(signals_, 1);
    Parameter width{.mean = 2.9, .sd = 3, .guessed = 0.8}, rate{.mean = 150, .sd = 200, .guessed = 0.8};
    if (water) rate = {water->gaussian, 6, ParameterGroup::field};
    if (water && start.doubt == 0) {
      const double water_t2_ms = 70 * std::pow(128 / model_.mhz(), 0.3);
      const double t2_ms = metabolite_relaxation("Cr", model_.mhz()).t2_ms;
      width = {water->lorentzian + width_of(t2_ms) - width_of(water_t2_ms), 1.2, ParameterGroup::relaxation};
    }
    voigt_ = size();
    add(voigt_terms_, Signal::Constant(basis_.rows(), i), {0, 0.5});
    add(voigt_terms_, 2 * pi * i * seconds_, {0, 4});
    add(voigt_terms_, -pi * seconds_, width);
    add(voigt_terms_, -seconds_.square(), rate);
    const double doubt = water ? 0.3 : 1;
    for (const double lifetime : {0.025, 0.07})
      add(voigt_terms_, i * (-seconds_ / lifetime).exp(), {0, 0.1 * doubt, ParameterGroup::asymmetry});
    for (const double centre : bump_centres)
      add(voigt_terms_, i * bump_at(centre), {0, 5.7 * doubt * centre * centre, ParameterGroup::asymmetry});
    if (signals_ > 1) {  // ON may differ a little from OFF in phase, shift, width and size.
      for (const auto& [term, sd] : {std::pair{0, 0.1}, {1, 1.0}, {2, 0.3}})
        add(voigt_terms_, in_on_only(voigt_terms_.col(term)), {0, sd});
      add(voigt_terms_, in_on_only(Signal::Ones(grid_.points)), {0, 0.01});
    }
    fine_ = size();
    // The magnitude departs from a Voigt line's mostly late, where that says little about the lines' areas.
    for (const double centre : bump_centres)
      add(ripples_, bump_at(centre), {0, 200 * doubt * std::pow(centre, 3.5), ParameterGroup::lineshape});
  }

  /// The Lorentzian width that a T2 gives.
  double width_of(double t2_ms) const { return 1000 / (pi * t2_ms) / model_.mhz() / hz_at_3t; }

  /// Each moiety's own width and shift, as `Mixer` draws them. The widths also follow the published T2s, to a degree
  /// that the fit finds.
  void add_tissue() {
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
  void add_response() {
    const double first = grid_.window_ppm, last = first - (grid_.window_points - 1) * grid_.step_ppm();
    const Eigen::ArrayXd ppm = Eigen::ArrayXd::LinSpaced(grid_.window_points, first, last).replicate(signals_, 1);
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
};

}  // namespace mcdrop::mrs
