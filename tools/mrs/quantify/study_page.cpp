#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "common/pages/html.hpp"
#include "common/pages/plot.hpp"
#include "embedded/mrs/page.css.hpp"
#include "embedded/mrs/quantify/study.html.hpp"
#include "mcdrop/mrs/quantify/study_quality.hpp"
#include "mrs/quantify/study_summary.hpp"

namespace mcdrop::mrs::tool {

static constexpr std::array main_signals{"tNAA", "tCr", "tCho", "mI", "Glx"};

static std::string fact(const Facts& spectrum, const std::string& name) {
  const auto found = spectrum.find(name);
  return found == spectrum.end() ? "" : found->second;
}

static double number(const Facts& spectrum, const std::string& name) {
  return parse_number(fact(spectrum, name)).value_or(NAN);
}

static std::string joined(const auto& words, std::string_view between) {
  std::string all;
  for (const std::string& word : words) all += text(all.empty() ? "" : between, word);
  return all;
}

/// All that is known of a spectrum: its facts, its first row, and each metabolite's concentration under its name.
static Facts facts_of(const tools::Record& record) {
  const Kept kept = decode_kept(record.payload);
  Facts facts = kept.all_facts();
  if (facts["flag"] == "prior") facts["flag"].clear();
  for (const Facts& row : kept.rows()) {
    if (facts["flag"].empty()) facts[text('=', fact(row, "metabolite"))] = fact(row, "concentration");
  }
  return facts;
}

/// The values that the spectra have for a fact, as HTML. Many numbers are given as their range.
static std::string stated_values(const std::vector<Facts>& spectra, const std::string& name) {
  std::set<std::string> values;
  std::set<double> numbers;
  Index unknown = 0;
  for (const Facts& spectrum : spectra) {
    if (const std::string value = fact(spectrum, name); value.empty()) {
      ++unknown;
    } else if (std::isfinite(number(spectrum, name))) {
      numbers.insert(number(spectrum, name));
    } else {
      values.insert(value);
    }
  }
  std::string all = joined(values, " or ");
  if (numbers.size() > 3) all += text(*numbers.begin(), " to ", *numbers.rbegin());
  for (const double value : numbers.size() > 3 ? std::set<double>() : numbers)
    all += text(all.empty() ? "" : " or ", value);
  return tools::escape(all +
                       (unknown > 0 && !all.empty() ? text(" [known for ", std::ssize(spectra) - unknown, "]") : ""));
}

/// The median and the range of a figure over the spectra that are no misfits.
static std::string spread_of(const std::vector<Facts>& spectra, const std::string& name, int digits) {
  std::vector<double> values;
  for (const Facts& spectrum : spectra) {
    if (std::isfinite(number(spectrum, name)) && fact(spectrum, "flag") != "misfit")
      values.push_back(number(spectrum, name));
  }
  if (values.empty()) return "";
  const auto [least, most] = std::ranges::minmax(values);
  return tools::decimals(median_of(values), digits) +
         (least < most ? text(" (", tools::decimals(least, digits), " to ", tools::decimals(most, digits), ')') : "");
}

/// A large study shows its outliers and an even selection of the rest, so that the page stays small.
static std::string overlay_figure(const std::vector<Facts>& spectra) {
  constexpr std::size_t most = 100;
  tools::Plot plot(860, 360, {4.2, 0.2, "ppm"}, {.first = -15, .last = 115, .ticks = false});
  std::size_t drawn = 0;
  for (const bool outliers : {true, false}) {
    for (std::size_t i = 0; i < spectra.size() && (!outliers || drawn < most); ++i) {
      const std::string outline = fact(spectra[i], "outline");
      if (outline.empty() || fact(spectra[i], "outlier").empty() == outliers) continue;
      if (!outliers && i % (spectra.size() / most + 1) != 0) continue;
      const auto words = split(outline, ' ');  // The first and the last shift, then the heights.
      const auto at = [&](Index k) { return parse_number(words.at(k)).value_or(0); };
      const Index points = std::ssize(words) - 2;
      plot.curve(Eigen::VectorXd::LinSpaced(points, at(0), at(1)),
                 Eigen::VectorXd::NullaryExpr(points, [&](Index k) { return at(k + 2); }),
                 outliers ? "outlier" : "overlay");
      ++drawn;
    }
  }
  return drawn == 0 ? "" : plot.svg("The spectra, one over another");
}

static std::string quality_figure(const std::vector<Facts>& spectra) {
  const auto column = [&](const char* name) -> Eigen::VectorXd {
    return Eigen::VectorXd::NullaryExpr(std::ssize(spectra), [&](Index i) {
      return std::isfinite(number(spectra[i], name)) ? number(spectra[i], name) : 0;
    });
  };
  const Eigen::VectorXd widths = column("linewidth_hz"), snr = column("snr");
  tools::Plot plot(420, 360, tools::Axis::around(widths, "Linewidth, Hz"), tools::Axis::around(snr, "SNR"));
  for (Index i = 0; i < snr.size(); ++i) {
    plot.link(widths[i], snr[i], fact(spectra[i], "file"), fact(spectra[i], "outlier").empty() ? "" : "marked");
  }
  return plot.svg("SNR against linewidth");
}

static tools::TextTable spectra_table(const std::vector<Facts>& spectra) {
  struct Column {
    std::string heading, name;
    int digits = -1;  ///< For a number.
  };
  std::vector<Column> columns{{"Spectrum", "file"},
                              {"Grid", "grid"},
                              {"GM", "gm", 2},
                              {"WM", "wm", 2},
                              {"CSF", "csf", 2},
                              {"SNR", "snr", 0},
                              {"Linewidth, Hz", "linewidth_hz", 1},
                              {"Residual / noise", "residual", 2}};
  std::erase_if(columns, [&](const Column& column) {
    return column.name != "file" && stated_values(spectra, column.name).empty();
  });
  for (const char* name : main_signals) columns.push_back({name, text('=', name), 2});
  if (!stated_values(spectra, "=GABA+").empty()) columns.push_back({"GABA+", "=GABA+", 2});
  columns.insert(columns.begin() + 1, {"Flag", "remarks"});
  if (!stated_values(spectra, "water").empty())
    columns.insert(columns.end(), {{"Correction", "correction"}, {"Water scan", "water"}});
  tools::TextTable table{{{}}, true};
  for (const Column& column : columns) table.rows[0].push_back(column.heading);
  for (const Facts& spectrum : spectra) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const auto& [heading, name, digits] : columns) {
      const double value = number(spectrum, name);
      row.push_back(digits >= 0 && std::isfinite(value) ? tools::decimals(value, digits) : fact(spectrum, name));
    }
  }
  return table;
}

std::string study_page(const std::vector<tools::Record>& records, std::vector<std::string> failed) {
  std::vector<Facts> spectra;
  for (const tools::Record& record : records) {
    if (record.state == tools::Record::done) spectra.push_back(facts_of(record));
    if (record.state == tools::Record::failed) failed.push_back(record.name);
  }
  std::ranges::sort(spectra, [](const Facts& a, const Facts& b) {  // scan2 comes before scan10.
    return strverscmp(a.at("file").c_str(), b.at("file").c_str()) < 0;
  });
  std::vector<Quality> qualities;
  qualities.reserve(spectra.size());
  for (const Facts& spectrum : spectra)
    qualities.push_back({number(spectrum, "snr"), number(spectrum, "linewidth_hz")});
  const std::vector<std::string> outliers = quality_outliers(qualities);
  for (std::size_t i = 0; i < spectra.size(); ++i) {
    Facts& facts = spectra[i];
    facts["outlier"] = outliers[i];
    facts["remarks"] = facts["flag"] + (facts["flag"].empty() || outliers[i].empty() ? "" : ", ") + outliers[i];
  }

  const auto count = [&](const char* flag) {
    return text(std::ranges::count(spectra, flag, [](const Facts& spectrum) { return spectrum.at("flag"); }));
  };
  const bool millimolar = !spectra.empty() && fact(spectra.front(), "unit") == "mM";
  std::map<std::string_view, std::string> slots{
      {"count", text(spectra.size(), spectra.size() == 1 ? " spectrum" : " spectra")},
      {"millimolar", millimolar ? "mM" : ""},
      {"failed", tools::escape(joined(std::set(failed.begin(), failed.end()), ", "))},
      {"table", spectra_table(spectra).html()},
      {"overlay", overlay_figure(spectra)},
      {"quality", quality_figure(spectra)},
      {"snr", spread_of(spectra, "snr", 0)},
      {"linewidth", spread_of(spectra, "linewidth_hz", 1)},
      {"water_linewidth", spread_of(spectra, "water_linewidth_hz", 1)},
      {"residual", spread_of(spectra, "residual", 2)},
      {"gm", spread_of(spectra, "gm", 2)},
      {"wm", spread_of(spectra, "wm", 2)},
      {"csf", spread_of(spectra, "csf", 2)},
      {"misfits", count("misfit")},
      {"water_flags", count("water")}};
  for (const char* name :
       {"tesla", "scanner", "sequence_title", "voxel_size", "tr_ms", "te_ms", "mixing_ms", "first_echo_ms", "averages",
        "bandwidth_hz", "points", "water_averages", "version", "processing", "fitting", "scaling", "grid"}) {
    slots[name] = stated_values(spectra, name);
  }
  return tools::render({"Study", tools::fill(embedded::mrs_quantify_study_html, slots), embedded::mrs_page_css});
}

}  // namespace mcdrop::mrs::tool
