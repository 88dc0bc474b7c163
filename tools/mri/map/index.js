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

// The plot's dots come in the order in which the rows start.
document.querySelectorAll("aside circle").forEach((dot, i) => {
  body.rows[i].addEventListener("pointerenter", () => dot.classList.add("marked"));
  body.rows[i].addEventListener("pointerleave", () => dot.classList.remove("marked"));
});

headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => sortBy(column)));
