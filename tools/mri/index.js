"use strict";

const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("thead th")];
const valueOf = (row, column) => Number(row.cells[column].dataset.value);

function sortBy(column) {
  const order = headings[column].ariaSort ?? (column === 0 ? "descending" : "ascending");
  const sign = order === "ascending" ? -1 : 1;
  const compare = (a, b) =>
    column === 0
      ? a.cells[0].textContent.localeCompare(b.cells[0].textContent, "en", { numeric: true })
      : valueOf(a, column) - valueOf(b, column);
  body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
}

function draw(parent, name, attributes, words = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = words;
  return parent.appendChild(element);
}

/** Round ticks that span a column's values, and the map from those values to the positions `from` to `to`. */
function axis(column, from, to) {
  const values = [...body.rows].map((row) => valueOf(row, column));
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = Math.max(most - least, 0.004) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const [first, last] = [Math.floor(least / step), Math.floor(most / step) + 1];
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6)));
  return { ticks, at: (value) => from + ((to - from) * (value / step - first)) / (last - first) };
}

function plot(svg) {
  const [left, right, top, bottom] = [64, 400, 12, 316];
  const [x, y] = [axis(1, left, right), axis(2, bottom, top)];
  for (const tick of x.ticks) {
    draw(svg, "line", { x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom });
    draw(svg, "text", { x: x.at(tick), y: bottom + 18 }, tick);
  }
  for (const tick of y.ticks) {
    draw(svg, "line", { x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) });
    draw(svg, "text", { x: left - 22, y: y.at(tick) + 4 }, tick);
  }
  draw(svg, "text", { x: (left + right) / 2, y: bottom + 40 }, "Mutual information, bits");
  draw(svg, "text", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, "Mean SD in tissue, z-scored");
  for (const row of body.rows) {
    const link = draw(svg, "a", { href: row.querySelector("a").getAttribute("href") });
    const point = draw(link, "circle", { cx: x.at(valueOf(row, 1)), cy: y.at(valueOf(row, 2)), r: 5 });
    draw(point, "title", {}, row.cells[0].textContent);
    row.addEventListener("pointerenter", () => point.classList.add("pointed"));
    row.addEventListener("pointerleave", () => point.classList.remove("pointed"));
  }
}

headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => sortBy(column)));
if (body.rows.length > 0) plot(document.getElementById("plot"));
