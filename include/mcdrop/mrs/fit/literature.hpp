#pragma once

#include <array>
#include <string_view>

namespace mcdrop::mrs {

struct LogNormal {
  double median_mm, log_sd;
};

/// A metabolite's concentration in three kinds of brain. Only the proportions matter. Each SD covers the
/// spread between people and regions, and the disagreement between studies.
///
/// Adults and infants follow the meta-analysis of Gudmundson et al. (Anal Biochem 2023;676:115227), and infants also
/// Kreis, Ernst and Ross (MRM 1993;30:424). Tumours follow the direction of that meta-analysis's changes in cancer, and
/// Madan et al. (MRM 2015;73:2094) for lactate. What these sources lack is a rough value with a wide SD: Ala, Cho, Glc,
/// PE and the splits of tCr and tCho in adults, most minor compounds in infants, and nearly all of tumours.
struct PublishedAmounts {
  std::string_view name;
  LogNormal adult, infant, tumour;
};

// clang-format off
inline constexpr auto published_amounts = std::to_array<PublishedAmounts>({
    {"Ala",  {0.45, 0.60}, {0.6, 0.7},  {0.9, 0.9}},
    {"Asc",  {0.9, 0.40},  {1.3, 0.6},  {0.9, 0.6}},
    {"Asp",  {2.2, 0.30},  {1.6, 0.5},  {1.6, 0.6}},
    {"Cho",  {0.02, 0.70}, {0.02, 0.7}, {0.05, 1.1}},
    {"Cr",   {4.2, 0.18},  {2.7, 0.25}, {2.9, 0.5}},
    {"GABA", {1.3, 0.33},  {1.2, 0.5},  {0.9, 0.6}},
    {"Glc",  {1.1, 0.45},  {1.3, 0.6},  {1.1, 0.7}},
    {"Gln",  {2.4, 0.30},  {2.3, 0.45}, {3.6, 0.6}},
    {"Glu",  {8.7, 0.17},  {5.0, 0.3},  {5.0, 0.55}},
    {"Gly",  {1.0, 0.45},  {1.1, 0.6},  {1.5, 0.9}},
    {"GPC",  {1.2, 0.28},  {1.3, 0.4},  {1.7, 0.55}},
    {"GSH",  {1.6, 0.28},  {1.5, 0.4},  {1.4, 0.55}},
    {"Lac",  {0.6, 0.50},  {0.8, 0.7},  {3.5, 0.9}},
    {"mI",   {5.7, 0.19},  {8.5, 0.3},  {6.5, 0.6}},
    {"MM3co", {1.4, 0.40}, {1.2, 0.6},  {1.2, 0.7}},
    {"NAA",  {10.7, 0.14}, {4.5, 0.3},  {3.2, 0.9}},
    {"NAAG", {1.5, 0.45},  {0.7, 0.6},  {0.6, 0.9}},
    {"PC",   {0.6, 0.35},  {1.0, 0.5},  {1.1, 0.65}},
    {"PCr",  {3.8, 0.18},  {2.4, 0.25}, {2.6, 0.5}},
    {"PE",   {1.5, 0.35},  {2.8, 0.6},  {1.9, 0.6}},
    {"sI",   {0.25, 0.55}, {0.3, 0.7},  {0.3, 0.8}},
    {"Tau",  {1.4, 0.35},  {2.2, 0.5},  {1.5, 0.7}},
});
// clang-format on

}  // namespace mcdrop::mrs
