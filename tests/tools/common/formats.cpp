#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/pages/html.hpp"
#include "common/pages/plot.hpp"
#include "common/pages/png.hpp"
#include "common/results/csv.hpp"
#include "mcdrop/core/random.hpp"

namespace mcdrop::tools::test {

TEST_CASE("text stays text in a table, and numbers stay numbers") {
  CHECK(csv_row("plain", "a,b", "say \"x\"", "two\nlines") == "plain,\"a,b\",\"say \"\"x\"\"\",\"two\nlines\"\n");
  CHECK(csv_row("=1+1", "-x", "@a,b", "") == "'=1+1,'-x,\"'@a,b\",\n");
  CHECK(csv_row(-3, -0.25, std::optional<double>(), std::optional(1.5e-7)) == "-3,-0.25,,1.5e-07\n");
}

TEST_CASE("text stays text in a page") {
  CHECK(escape("<a href=\"x\">'&'") == "&lt;a href=&quot;x&quot;&gt;&#39;&amp;&#39;");
  CHECK(render({.title = "<b>", .body = ""}).find("<b>") == std::string::npos);

  const nlohmann::json data{{"name", "</script><!--"}};
  const std::string element = json_element("data", data);
  const std::size_t begin = element.find('>') + 1;
  CHECK(nlohmann::json::parse(element.substr(begin, element.find('<', begin) - begin)) == data);
}

TEST_CASE("a layout's slots are filled once, and its sections follow their slots") {
  CHECK(fill("{{a}}{{#a}}+{{b}}{{/a}}{{^a}}-{{/a}}{{#b}}x{{/b}}{{^b}}y{{/b}}", {{"a", "{{b}}"}, {"b", ""}}) ==
        "{{b}}+y");
}

TEST_CASE("an axis gets round ticks, and a falling one runs from the left") {
  const std::string svg = Plot(860, 200, {4.2, 0.2}, {.first = 0, .last = 1, .ticks = false}).svg("");
  // The 784 pixels from 64 on span 4 ppm, so 4 ppm lies at 64 + 784 * 0.2 / 4.
  CHECK(svg.find(R"(x="103.2" y="193" class="middle">4<)") != std::string::npos);
  CHECK(svg.find(">0.5<") != std::string::npos);
  CHECK(svg.find(">0.25<") == std::string::npos);
}

TEST_CASE("base64 gives the examples of RFC 4648") {
  const std::vector<std::uint8_t> foobar{'f', 'o', 'o', 'b', 'a', 'r'};
  CHECK(base64({}).empty());
  CHECK(base64(std::span(foobar).first(4)) == "Zm9vYg==");
  CHECK(base64(foobar) == "Zm9vYmFy");
}

TEST_CASE("a PNG of any size decodes to its pixels") {
  Random random(8);
  for (int trial = 0; trial < 20; ++trial) {
    const Index width = 1 + random.below(70);
    std::vector<std::uint8_t> pixels(width * (1 + random.below(70))), decoded(pixels.size());
    for (std::uint8_t& pixel : pixels) pixel = random.bits();
    const std::vector<std::uint8_t> file = grey_png(pixels, width);
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    REQUIRE(png_image_begin_read_from_memory(&image, file.data(), file.size()) != 0);
    REQUIRE(image.width == width);
    REQUIRE(PNG_IMAGE_SIZE(image) == pixels.size());
    REQUIRE(png_image_finish_read(&image, nullptr, decoded.data(), 0, nullptr) != 0);
    CHECK(decoded == pixels);
  }
}

}  // namespace mcdrop::tools::test
