#pragma once

// index.csv and index.html: all the scans that one model has mapped into a folder.

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/csv.hpp"
#include "common/html.hpp"
#include "common/plot.hpp"
#include "embedded/mri/index.css.hpp"
#include "embedded/mri/index.html.hpp"
#include "embedded/mri/index.js.hpp"
#include "mcdrop/io/byte_file.hpp"
#include "mri/description.hpp"
#include "mri/record.hpp"

namespace mcdrop::mri::tool {

class ScanIndex {
 public:
  explicit ScanIndex(const std::map<std::string, Record>& records) : scans_(records.begin(), records.end()) {
    std::ranges::stable_sort(scans_, std::greater{},
                             [](const auto& scan) { return scan.second.summary.mutual_information; });
  }

  /// DIR/index, unless a scan's results or the user's own files have that name: then DIR/index-2, and so on.
  static std::filesystem::path path_in(const std::filesystem::path& folder) {
    for (int n = 1;; ++n) {
      std::filesystem::path base = folder / (n == 1 ? "index" : text("index-", n));
      const auto is_free = [&](const char* extension, std::string_view mark) {
        const std::filesystem::path file = base.string() + extension;
        return !exists(file) || read_part(file, 0, 1000).find(mark) != std::string::npos;
      };
      if (is_free(".csv", columns) && is_free(".html", title)) return base;
    }
  }

  std::string table() const {
    std::string csv(columns);
    for (const auto& [name, record] : scans_) {
      const Summary& s = record.summary;
      csv += tools::csv_row(name, s.mutual_information, s.tissue_mean_sd_z, s.tissue_mutual_information,
                            s.entropy_image, s.entropy_sd, s.tissue_voxels, record.extents[0], record.extents[1],
                            record.extents[2], record.extents[3]);
    }
    return csv;
  }

  /// `description` is HTML.
  std::string page(const std::string& description) const {
    std::string rows;
    for (const auto& [name, record] : scans_) rows += row(name, record);
    const std::string body = tools::fill(embedded::mri_index_html, {{"rows", rows}, {"plot", plot()}});
    return tools::render({title,
                          text("<p>", counted(std::ssize(scans_), "scan"),
                               ", mapped with one model and the same settings.</p>\n", description, body),
                          embedded::mri_index_css, embedded::mri_index_js});
  }

 private:
  static constexpr std::string_view title = "The scans at a glance";
  static constexpr std::string_view columns =
      "file,mutual_information,tissue_mean_sd_z,tissue_mutual_information,entropy_image,entropy_sd,tissue_voxels,"
      "width,height,slices,volumes\n";

  std::string plot() const {
    Eigen::VectorXd xs(scans_.size()), ys(scans_.size());
    for (Index i = 0; i < xs.size(); ++i) {
      xs[i] = scans_[i].second.summary.mutual_information;
      ys[i] = scans_[i].second.summary.tissue_mean_sd_z;
    }
    tools::Plot plot(420, 360, tools::Axis::around(xs, "Mutual information, bits"),
                     tools::Axis::around(ys, "Mean SD in tissue, z-scored"));
    for (Index i = 0; i < xs.size(); ++i) plot.link(xs[i], ys[i], scans_[i].first);
    return plot.svg("Mean SD in tissue against mutual information");
  }

  static std::string row(const std::string& name, const Record& record) {
    const Summary& s = record.summary;
    const auto [width, height, slices, volumes] = record.extents;
    std::string cells = text(R"(<tr><th><a href=")", tools::address(name), R"(.html"><img alt="" src=")",
                             tools::escape(record.thumbnail), "\">", tools::escape(name), "</a></th>");
    for (const double value :
         {s.mutual_information, s.tissue_mean_sd_z, s.tissue_mutual_information, s.entropy_image, s.entropy_sd}) {
      cells += text(R"(<td data-value=")", value, "\">", tools::decimals(value, 3), "</td>");
    }
    return text(cells, "<td>", width, "×", height, "×", slices, volumes > 1 ? text("×", volumes) : "", "</td></tr>\n");
  }

  std::vector<std::pair<std::string, Record>> scans_;
};

}  // namespace mcdrop::mri::tool
