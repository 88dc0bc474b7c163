#pragma once

#include <algorithm>
#include <initializer_list>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "embedded/common/page.css.hpp"
#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

namespace detail {

inline std::string replace(std::string_view value, std::initializer_list<std::pair<char, std::string_view>> rules) {
  std::string result;
  result.reserve(value.size());
  for (const char c : value) {
    const auto* rule = std::ranges::find(rules, c, &std::pair<char, std::string_view>::first);
    result += rule == rules.end() ? std::string_view(&c, 1) : rule->second;
  }
  return result;
}

}  // namespace detail

/// Text that stays text inside an element or a quoted attribute.
inline std::string escape(std::string_view value) {
  return detail::replace(value, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

/// A number with so many digits after the point.
inline std::string decimals(double value, int digits) { return text(std::fixed, std::setprecision(digits), value); }

/// An element that hands data to a page's script, which reads it with JSON.parse(element.textContent).
inline std::string json_element(std::string_view id, const nlohmann::json& data) {
  const std::string json = data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return text(R"(<script type="application/json" id=")", escape(id), "\">", detail::replace(json, {{'<', "\\u003c"}}),
              "</script>\n");
}

struct Page {
  std::string_view title;     ///< Plain text.
  std::string_view body;      ///< HTML.
  std::string_view style{};   ///< CSS, which follows the shared sheet.
  std::string_view script{};  ///< JavaScript, which runs once the body is there.
};

/// One self-contained document: its policy lets it load nothing from anywhere else.
inline std::string render(const Page& page) {
  return text(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>)",
              escape(page.title), "</title>\n<style>\n", embedded::common_page_css, page.style,
              "</style>\n</head>\n<body>\n<main>\n<h1>", escape(page.title), "</h1>\n", page.body,
              "</main>\n<footer>Made by mcdrop " MCDROP_VERSION
              ". This is research software, not a medical device.</footer>\n<script>\n",
              page.script, "</script>\n</body>\n</html>\n");
}

}  // namespace mcdrop::tools
