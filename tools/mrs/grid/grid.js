"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [width, height, depth] = data.extents;
const [leftOut, fitted, misfit] = ["0", "1", "2"];
const flags = ["", "prior", "misfit", "water"];
const qualities = { snr: "SNR", linewidth_hz: "Linewidth, Hz", residual: "Residual / noise", shift_ppm: "Shift, ppm" };
const columns = { concentration: data.unit, low95: "Low 95 % limit", high95: "High 95 % limit" };
if (data.unit === "mM") columns.ratio_tcr = "/tCr";
const remarks = new Map(Object.entries(data.remarks).flatMap(([words, numbers]) => numbers.map((n) => [n, words])));
const places = new Map(data.keys.map((key, k) => [key, 2 * k]));

/** Each fitted voxel's bytes, as grid_page.cpp packs them, by the voxel's number. */
const voxels = new Map();
document.querySelectorAll("script.slice").forEach((slice, k) => {
  const bytes = atob(slice.textContent);
  const size = 2 * data.keys.length + 3 * data.ppm.length;
  for (let n = k * width * height, at = 0; at < bytes.length; ++n) {
    if (data.states[n] === fitted || data.states[n] === misfit) voxels.set(n, bytes.slice(at, (at += size)));
  }
});

/** A voxel's value in a map, from its 16-bit float. */
function valueOf(key, n) {
  const bytes = voxels.get(n);
  if (!bytes || !places.has(key)) return NaN;
  const bits = bytes.charCodeAt(places.get(key)) | (bytes.charCodeAt(places.get(key) + 1) << 8);
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const size = exponent === 31 ? NaN : exponent === 0 ? fraction / 16384 : (1 + fraction) * 2 ** (exponent - 15);
  return bits >> 15 ? -size : size;
}

const shown = (x) => (Number.isNaN(x) ? "" : x.toFixed(Math.abs(x) >= 100 ? 0 : Math.abs(x) >= 10 ? 1 : 2));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The colour of a share from 0 to 1. */
function colourOf(share) {
  const stops = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
  const position = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const stop = Math.min(Math.floor(position), stops.length - 2);
  return `rgb(${stops[stop].map((from, c) => Math.round(from + (position - stop) * (stops[stop + 1][c] - from)))})`;
}

/** A map has one scale for all its slices. */
const ranges = new Map();
function rangeOf(key) {
  if (!ranges.has(key)) {
    const values = Float32Array.from(voxels.keys(), (n) => valueOf(key, n)).filter(Number.isFinite).sort();
    const at = (share) => values[Math.round(share * (values.length - 1))] ?? 0;
    ranges.set(key, [Math.min(at(0.02), 0), Math.max(at(0.98), 0.01)]);
  }
  return ranges.get(key);
}

// The front or the top of the head is drawn upwards.
const upwards = !["P", "I"].includes(data.axes[1]);
const rowOf = (j) => (upwards ? height - 1 - j : j);
const numberOf = ([i, j, k]) => i + width * (j + height * k);
const chosen = [...voxels.keys()].filter((n) => data.states[n] === fitted).map((n) => [n % width, Math.floor(n / width) % height, Math.floor(n / width / height)])
  .reduce((best, place) => (offCentre(place) < offCentre(best) ? place : best));

function offCentre(place) {
  return Math.hypot(...place.map((index, axis) => index - (data.extents[axis] - 1) / 2));
}

function drawMap(canvas, name, cell) {
  const key = name in qualities ? name : `${name}_${byId("column").value}`;
  const [low, high] = rangeOf(key);
  Object.assign(canvas, { width: cell * width, height: cell * height });
  canvas.style.aspectRatio = (width * data.spacing[0]) / (height * data.spacing[1]);
  const context = canvas.getContext("2d");
  for (let j = 0; j < height; ++j) {
    for (let i = 0; i < width; ++i) {
      const n = numberOf([i, j, chosen[2]]);
      if (data.states[n] === leftOut) continue;
      const value = valueOf(key, n);
      context.fillStyle = Number.isNaN(value) ? "#888" : colourOf((value - low) / (high - low));
      context.fillRect(cell * i, cell * rowOf(j), cell, cell);
      if (cell === 1 || Number.isNaN(value) || !(valueOf(`${name}_flag`, n) > 0)) continue;
      context.fillStyle = "#f55";
      context.fillRect(cell * (i + 0.4), cell * (rowOf(j) + 0.4), 0.2 * cell, 0.2 * cell);
    }
  }
  return [low, high];
}

function drawFit(bytes) {
  const points = data.ppm.length;
  const [spectrum, fit, background] = [0, 1, 2].map((curve) =>
    data.ppm.map((_, p) => bytes.charCodeAt(2 * data.keys.length + curve * points + p)));
  const residual = spectrum.map((y, p) => y - fit[p]);
  const reach = Math.max(10, ...residual.map(Math.abs));
  const x = (ppm) => 10 + (840 * (data.ppm[0] - ppm)) / (data.ppm[0] - data.ppm[points - 1]);
  const y = (level) => 365 - (360 * level) / (255 + 2 * reach);
  const path = (levels, style) => `<path class="${style}" d="M${levels.map((level, p) => `${x(data.ppm[p])},${y(level)}`).join(" ")}"/>`;
  const ticks = [4, 3.5, 3, 2.5, 2, 1.5, 1, 0.5].map((ppm) =>
    `<path class="grid" d="M${x(ppm)},0V370"/><text class="middle" x="${x(ppm)}" y="388">${ppm}${ppm === 0.5 ? " ppm" : ""}</text>`);
  byId("fit").innerHTML = ticks.join("") + path(background, "background") + path(spectrum, "measured") + path(fit, "fit") +
    path(residual.map((level) => level + 255 + reach), "measured");
}

function tableOf(names, n) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((words) => element(tag, {}, words)));
  return element("table", {}, row("th", "Metabolite", data.unit, "95 % interval", "Flag"), ...names.map((name) => {
    const [value, low, high, flag] = ["concentration", "low95", "high95", "flag"].map((column) => valueOf(`${name}_${column}`, n));
    return row("td", name, shown(value), Number.isNaN(low) ? "" : `${shown(low)} to ${shown(high)}`, flags[flag] ?? "");
  }));
}

function showVoxel() {
  const n = numberOf(chosen);
  const [i, j] = chosen;
  const percent = (share) => `${100 * share}%`;
  Object.assign(byId("cursor").style, {
    left: percent(i / width), top: percent(rowOf(j) / height), width: percent(1 / width), height: percent(1 / height) });
  byId("voxel").textContent = `Voxel (${chosen.join(", ")})`;
  const state = ["It was left out: it lies outside the mask, or shows no metabolites.", "", "Misfit. ", "The fit failed: "][data.states[n]];
  byId("remark").textContent = state + (remarks.get(n) ?? "");
  byId("remark").hidden = !byId("remark").textContent;
  byId("figure").hidden = !voxels.has(n);
  byId("quality").textContent = voxels.has(n) ? Object.entries(qualities).map(([key, title]) => `${title}: ${shown(valueOf(key, n))}`).join(" · ") : "";
  if (voxels.has(n)) drawFit(voxels.get(n));
  const half = Math.ceil(data.names.length / 2);
  byId("numbers").replaceChildren(...(data.states[n] === fitted ? [data.names.slice(0, half), data.names.slice(half)] : []).map((names) => tableOf(names, n)));
}

function showMaps() {
  chosen[2] = Number(byId("slice").value);
  byId("slice-number").value = chosen[2];
  byId("column").disabled = byId("name").value in qualities;
  const [low, high] = drawMap(byId("map"), byId("name").value, 10);
  byId("low").textContent = shown(low);
  byId("high").textContent = shown(high);
  byId("all").querySelectorAll("canvas").forEach((canvas, k) => drawMap(canvas, data.names[k], 1));
  showVoxel();
}

function choose(i, j) {
  chosen[0] = Math.min(Math.max(i, 0), width - 1);
  chosen[1] = Math.min(Math.max(j, 0), height - 1);
  showVoxel();
}

byId("name").append(...data.names.map((name) => new Option(name, name, false, name === "tNAA")),
  ...Object.entries(qualities).map(([key, title]) => new Option(title, key)));
byId("column").append(...Object.entries(columns).map(([key, title]) => new Option(title, key)));
Object.assign(byId("slice"), { max: depth - 1, value: chosen[2] });
byId("slices").hidden = depth === 1;
byId("all").append(...data.names.map((name) => element("button", {
  onclick() {
    byId("name").value = name;
    showMaps();
    byId("map").focus();
  },
}, element("canvas", {}), name)));
if (data.axes) {
  const sides = { R: "right", L: "left", A: "front", P: "back", S: "top", I: "bottom" };
  const up = upwards ? data.axes[1] : { P: "A", I: "S" }[data.axes[1]];
  byId("orientation").textContent = `The subject's ${sides[data.axes[0]]} is on the right, and the ${sides[up]} is up.`;
}
const bar = byId("colours").getContext("2d");
for (let level = 0; level < 256; ++level) {
  bar.fillStyle = colourOf(level / 255);
  bar.fillRect(level, 0, 1, 1);
}

for (const id of ["name", "column", "slice"]) byId(id).addEventListener("input", showMaps);
byId("map").addEventListener("click", (event) => {
  const box = event.target.getBoundingClientRect();
  choose(Math.floor((width * (event.clientX - box.left)) / box.width), rowOf(Math.floor((height * (event.clientY - box.top)) / box.height)));
});
byId("map").addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(chosen[0] + step[0], chosen[1] + (upwards ? step[1] : -step[1]));
});
showMaps();
