#include "mri/map/index.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "common/pages/html.hpp"
#include "common/pages/plot.hpp"
#include "common/results/csv.hpp"
#include "embedded/mri/map/index.css.hpp"
#include "embedded/mri/map/index.html.hpp"
#include "embedded/mri/map/index.js.hpp"
#include "mcdrop/mri/map/outliers.hpp"
#include "mri/description.hpp"

namespace mcdrop::mri {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, entropy_image, entropy_sd, mutual_information, tissue_mutual_information,
                                   tissue_mean_sd_z, tissue_voxels, relative_error, constant_slices, background,
                                   stripes)

namespace tool {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexEntry, settings, description, details, extents, summary, thumbnail, precision)

namespace {

struct Row : IndexEntry {
  std::string name;
  std::string outlier{};

  /// A figure that only scans of this release have.
  std::optional<double> newer(double figure) const { return details.empty() ? std::nullopt : std::optional(figure); }
};

void mark_outliers(std::vector<Row>& rows) {
  std::vector<Summary> summaries;
  for (const Row& row : rows) {
    if (!row.details.empty()) summaries.push_back(row.summary);
  }
  const std::vector<std::string> names = outlying_figures(summaries);
  auto name = names.begin();
  for (Row& row : rows) {
    if (!row.details.empty()) row.outlier = *name++;
  }
}

std::string table_of(const std::vector<Row>& rows) {
  std::string csv = text(index_columns, ",relative_error,constant_slices,background,stripes,precision,outlier\n");
  for (const Row& row : rows) {
    const Summary& s = row.summary;
    csv += tools::csv_row(row.name, s.mutual_information, s.tissue_mean_sd_z, s.tissue_mutual_information,
                          s.entropy_image, s.entropy_sd, s.tissue_voxels, row.extents[0], row.extents[1],
                          row.extents[2], row.extents[3], row.newer(s.relative_error), row.newer(s.constant_slices),
                          row.newer(s.background), row.newer(s.stripes), row.precision, row.outlier);
  }
  return csv;
}

std::string plot_of(const std::vector<Row>& rows) {
  if (rows.empty()) return {};
  Eigen::VectorXd xs(rows.size()), ys(rows.size());
  for (Index i = 0; i < xs.size(); ++i) {
    xs[i] = rows[i].summary.mutual_information;
    ys[i] = rows[i].summary.tissue_mean_sd_z;
  }
  tools::Plot plot(420, 360, tools::Axis::around(xs, "Mutual information, bits"),
                   tools::Axis::around(ys, "Mean SD in tissue, z-scored"));
  for (Index i = 0; i < xs.size(); ++i) plot.link(xs[i], ys[i], rows[i].name, rows[i].outlier.empty() ? "" : "outlier");
  return plot.svg("Mean SD in tissue against mutual information");
}

std::string html_of(const Row& row) {
  const Summary& s = row.summary;
  const auto [width, height, slices, volumes] = row.extents;
  std::string cells = text(R"(<tr><th><a href=")", tools::address(row.name), R"(.html"><img alt="" src=")",
                           tools::escape(row.thumbnail), "\">", tools::escape(row.name), "</a></th>");
  const auto cell = [&](std::string_view column, std::optional<double> value, int digits) {
    const bool far = std::ranges::count(split(row.outlier, ' '), column) > 0;
    cells += text(R"(<td data-value=")", value.value_or(0), "\">", far ? "<mark>" : "",
                  value ? tools::decimals(*value, digits) : "", far ? "</mark>" : "", "</td>");
  };
  cell("mutual_information", s.mutual_information, 3);
  cell("tissue_mean_sd_z", s.tissue_mean_sd_z, 3);
  cell("tissue_mutual_information", s.tissue_mutual_information, 3);
  cell("entropy_image", s.entropy_image, 3);
  cell("entropy_sd", s.entropy_sd, 3);
  cell("relative_error", row.newer(s.relative_error), 3);
  cell("background", row.newer(s.background), 3);
  cell("stripes", row.newer(s.stripes), 1);
  cell("constant_slices", row.newer(s.constant_slices), 0);
  return text(cells, "<td>", width, "×", height, "×", slices, volumes > 1 ? text("×", volumes) : "", "</td></tr>\n");
}

std::string page_of(const std::vector<Row>& rows, const std::string& failed) {
  std::string lines, description, outliers, older;
  for (const Row& row : rows) {
    lines += html_of(row);
    if (!row.outlier.empty()) outliers += text(outliers.empty() ? "" : ", ", row.name, " (", row.outlier, ')');
    if (row.details.empty()) older = "some";
    description = std::max(description, row.description);
  }
  const std::string body = tools::fill(embedded::mri_map_index_html, {{"count", counted(std::ssize(rows), "scan")},
                                                                      {"description", description},
                                                                      {"failed", tools::escape(failed)},
                                                                      {"outliers", tools::escape(outliers)},
                                                                      {"older", older},
                                                                      {"rows", lines},
                                                                      {"plot", plot_of(rows)}});
  return tools::render({index_title, body, embedded::mri_map_index_css, embedded::mri_map_index_js});
}

}  // namespace

std::string encode(const IndexEntry& entry) { return nlohmann::json(entry).dump(); }

/// Fields that an earlier release did not have keep their defaults.
IndexEntry decode_entry(const std::string& payload) {
  nlohmann::json whole = IndexEntry{};
  whole.merge_patch(nlohmann::json::parse(payload));
  return whole.get<IndexEntry>();
}

tools::Summaries index_of(const std::vector<tools::Record>& records, const tools::ResultsFolder& folder,
                          const std::string& settings, bool several) {
  std::map<std::string, std::vector<Row>> by_settings;
  std::string failed;
  for (const tools::Record& record : records) {
    if (record.state == tools::Record::failed) failed += (failed.empty() ? "" : ", ") + record.name;
    if (record.state != tools::Record::done || !record.is_intact(folder.path())) continue;
    Row row{decode_entry(record.payload), record.name};
    by_settings[row.settings].push_back(std::move(row));
  }
  std::vector<Row> rows = by_settings[settings];
  if (rows.size() < (several ? 1U : 2U)) {
    for (const auto& group : by_settings) {
      if (group.second.size() > rows.size()) rows = group.second;
    }
  }
  mark_outliers(rows);
  std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) { return row.summary.mutual_information; });

  for (int n = 1;; ++n) {
    const std::string table = index_name(n) + ".csv", page = index_name(n) + ".html";
    if (!folder.is_free(table) || !folder.is_free(page)) continue;
    if (rows.size() < (several ? 1U : 2U) && !exists(folder.path() / page)) return {};
    return {{table, table_of(rows)}, {page, page_of(rows, failed)}};
  }
}

}  // namespace tool
}  // namespace mcdrop::mri
