"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const formats = {
  bits: (x) => `${x.toFixed(2)} bits`,
  percent: (x) => `${(100 * x).toFixed(0)} %`,
  value: (x) => (x !== 0 && Math.abs(x) < 0.01 ? x.toExponential(2) : String(Number(x.toPrecision(3)))),
  count: String,
};

/** 256 colours that pass evenly through the stops. */
function palette(...stops) {
  return Array.from({ length: 256 }, (_, level) => {
    const position = (level / 255) * (stops.length - 1);
    const stop = Math.min(Math.floor(position), stops.length - 2);
    return blend(stops[stop], stops[stop + 1], position - stop);
  });
}

function blend(from, to, share) {
  return from.map((channel, i) => channel + share * (to[i] - channel));
}

const grey = palette([0, 0, 0], [255, 255, 255]);
const heat = palette([0, 0, 10], [80, 20, 110], [185, 55, 85], [245, 140, 15], [250, 255, 165]);
const density = palette([15, 20, 45], [45, 95, 145], [45, 175, 135], [250, 230, 60]);

/** The size and the grey levels of a PNG. */
async function decode(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const { width, height } = image;
  const context = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  context.drawImage(image, 0, 0);
  const rgba = context.getImageData(0, 0, width, height).data;
  return { width, height, level: (pixel) => rgba[4 * pixel] };
}

function paint(canvas, { width, height }, colourOf) {
  const picture = new ImageData(width, height);
  picture.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) picture.data.set(colourOf(pixel), 4 * pixel);
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(picture, 0, 0);
}

function paintFigure(id, picture, colours) {
  paint(byId(id).querySelector("canvas"), picture, (pixel) => colours[picture.level(pixel)]);
}

function label(parent, selector, texts) {
  parent.querySelectorAll(selector).forEach((element, i) => (element.textContent = texts[i] ?? ""));
}

/** Fills a figure with a template's content and a colour bar. */
function build(id, template, colours) {
  const figure = byId(id);
  figure.append(byId(template).content.cloneNode(true), byId("colour-bar").content.cloneNode(true));
  figure.querySelector("canvas").ariaLabel = figure.querySelector("figcaption").textContent;
  paint(figure.querySelector(".bar canvas"), { width: 256, height: 1 }, (level) => colours[level]);
  return figure;
}

function buildPanel(id, colours, [low, high]) {
  const figure = build(id, "picture", colours);
  figure.style.setProperty("--aspect", data.aspect);
  label(figure, ".picture b", data.sides);
  label(figure, ".bar span", [low, (low + high) / 2, high].map(formats.value));
}

function showRegion(id, region, histogram) {
  const figure = byId(id);
  paintFigure(id, histogram, density);
  label(figure, ".x span", [formats.value(region.x[0]), "intensity", formats.value(region.x[1])]);
  label(figure, ".y span", [formats.value(region.y[0]), "SD", formats.value(region.y[1])]);
  label(figure, ".bar span", [0, "voxels (log)", region.peak]);
}

const selectedPlane = () => data.planes[byId("volume").valueAsNumber * data.slices.length + byId("slice").valueAsNumber];

async function show() {
  const plane = selectedPlane();
  const urls = [plane.image, plane.mean, plane.sd, plane.mask, plane.whole.histogram, plane.tissue.histogram];
  const [image, mean, sd, mask, whole, tissue] = await Promise.all(urls.map(decode));
  if (plane !== selectedPlane()) return; // The slider has moved on.

  byId("slice-number").value = data.firstSlice + data.slices[byId("slice").valueAsNumber];
  byId("volume-number").value = data.volumes[byId("volume").valueAsNumber];
  paintFigure("image", image, grey);
  paintFigure("mean", mean, grey);
  paintFigure("sd", sd, heat);
  const opacity = byId("opacity").valueAsNumber;
  paint(byId("overlay").querySelector("canvas"), image, (pixel) =>
    blend(grey[image.level(pixel)], heat[sd.level(pixel)], mask.level(pixel) > 127 ? opacity : 0),
  );
  showRegion("whole", plane.whole, whole);
  showRegion("tissue", plane.tissue, tissue);
  for (const row of document.querySelectorAll("[data-figure]")) {
    const { figure, format } = row.dataset;
    label(row, "td", [plane.whole[figure], plane.tissue[figure]].map(formats[format]));
  }
}

buildPanel("image", grey, data.intensityWindow);
buildPanel("mean", grey, data.intensityWindow);
buildPanel("sd", heat, data.sdWindow);
buildPanel("overlay", heat, data.sdWindow);
build("whole", "histogram", density);
build("tissue", "histogram", density);

byId("slice").max = data.slices.length - 1;
byId("slice").value = Math.floor(data.slices.length / 2);
byId("volume").max = data.volumes.length - 1;
byId("volumes").hidden = data.volumes.length === 1;
byId("incomplete").hidden = data.complete;
byId("unoriented").hidden = data.sides !== "";
if (data.threshold !== null) byId("threshold").textContent = `brighter than ${formats.value(data.threshold)}`;
document.querySelector(".controls").addEventListener("input", show);
show();
