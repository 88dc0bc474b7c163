#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"

namespace mcdrop::tools {

/// Text that stays text inside an element or a quoted attribute.
std::string escape(std::string_view value);

/// A file's name as a relative address, in which nothing is taken for a scheme, a query or a fragment.
std::string address(std::string_view name);

/// A number with so many digits after the point.
std::string decimals(double value, int digits);

/// An element that hands data to a page's script, which reads it with JSON.parse(element.textContent).
std::string json_element(std::string_view id, const nlohmann::json& data);

/// Fills in a page's .html file. `{{name}}` becomes the HTML in that slot. What stands between `{{#name}}` and
/// `{{/name}}` is kept only if the slot is not empty, and between `{{^name}}` and `{{/name}}` only if it is.
std::string fill(std::string_view layout, const std::map<std::string_view, std::string>& slots);

/// Cells of text for a page or a terminal. The first row holds the headings, and the first column the names.
struct TextTable {
  std::vector<std::vector<std::string>> rows;
  bool linked = false;  ///< Whether each name leads to the page NAME.html.

  std::string html() const;
  std::string plain() const;
};

struct Page {
  std::string_view title;     ///< Plain text.
  std::string_view body;      ///< HTML.
  std::string_view style{};   ///< CSS, which follows the shared sheet.
  std::string_view script{};  ///< JavaScript, which runs once the body is there.
};

/// One self-contained document, whose policy forbids it to load anything from elsewhere.
std::string render(const Page& page);

}  // namespace mcdrop::tools
