#include "common/pages/html.hpp"

#include <algorithm>
#include <initializer_list>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <utility>

#include "embedded/common/pages/page.css.hpp"
#include "embedded/common/pages/page.html.hpp"

namespace mcdrop::tools {

static std::string substitute(std::string_view value, std::initializer_list<std::pair<char, std::string_view>> rules) {
  std::string result;
  for (const char c : value) {
    const auto* rule = std::ranges::find(rules, c, &std::pair<char, std::string_view>::first);
    result += rule == rules.end() ? std::string_view(&c, 1) : rule->second;
  }
  return result;
}

std::string escape(std::string_view value) {
  return substitute(value, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string address(std::string_view name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool plain = std::isalnum(static_cast<char>(c), std::locale::classic()) || c == '_' || c == '-' || c == '.';
    encoded += plain ? text(c) : text('%', std::hex, std::uppercase, c >> 4, c & 15);
  }
  return encoded;
}

std::string decimals(double value, int digits) { return text(std::fixed, std::setprecision(digits), value); }

std::string json_element(std::string_view id, const nlohmann::json& data) {
  const std::string json = data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return text(R"(<script type="application/json" id=")", escape(id), "\">", substitute(json, {{'<', "\\u003c"}}),
              "</script>\n");
}

std::string fill(std::string_view layout, const std::map<std::string_view, std::string>& slots) {
  std::string html;
  for (auto open = layout.find("{{"); open != std::string_view::npos; open = layout.find("{{")) {
    const std::string_view tag = layout.substr(open + 2, layout.find("}}", open) - open - 2), name = tag.substr(1);
    html += layout.substr(0, open);
    layout.remove_prefix(open + tag.size() + 4);
    if (tag[0] == '#' || tag[0] == '^') {
      if (slots.at(name).empty() == (tag[0] == '#')) layout.remove_prefix(layout.find(text("{{/", name, "}}")));
    } else if (tag[0] != '/') {
      html += slots.at(tag);
    }
  }
  return html += layout;
}

std::string TextTable::html() const {
  std::string result = "<div class=\"scroll\"><table>\n<thead><tr>";
  for (const std::string& heading : rows.front()) result += text("<th>", escape(heading), "</th>");
  result += "</tr></thead>\n<tbody>\n";
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
    const std::string name = escape(row->front());
    result +=
        text("<tr><th>", linked ? text("<a href=\"", address(row->front()), ".html\">", name, "</a>") : name, "</th>");
    for (auto cell = row->begin() + 1; cell != row->end(); ++cell) result += text("<td>", escape(*cell), "</td>");
    result += "</tr>\n";
  }
  return result + "</tbody>\n</table></div>\n";
}

std::string TextTable::plain() const {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string result;
  for (const auto& row : rows) {
    result += row[0] + std::string(widths[0] - row[0].size(), ' ');
    for (std::size_t i = 1; i < row.size(); ++i) result += std::string(2 + widths[i] - row[i].size(), ' ') + row[i];
    result += '\n';
  }
  return result;
}

std::string render(const Page& page) {
  return fill(embedded::common_pages_page_html, {{"title", escape(page.title)},
                                                 {"style", text(embedded::common_pages_page_css, page.style)},
                                                 {"body", std::string(page.body)},
                                                 {"version", MCDROP_VERSION},
                                                 {"script", std::string(page.script)}});
}

}  // namespace mcdrop::tools
