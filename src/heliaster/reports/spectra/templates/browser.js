// The browser of a catalogue. A star is chosen in the table or in a chart, and its card shows its spectrum.
"use strict";

const MASKED = -32768;
const byId = (id) => document.getElementById(id);

// Undo `_packed` of held.py, and return the flux, its error and the model, as shares of the continuum.
async function unpacked(text, stepsPerContinuum) {
  const deflated = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const inflated = new Response(deflated.stream().pipeThrough(new DecompressionStream("deflate")));
  const steps = new Int16Array(await inflated.arrayBuffer());
  for (let place = 1; place < steps.length; place++) steps[place] += steps[place - 1];
  const values = Array.from(steps, (step) => (step === MASKED ? NaN : step / stepsPerContinuum));
  const pixels = values.length / 3;
  return [0, 1, 2].map((part) => values.slice(part * pixels, (part + 1) * pixels));
}

// Draw the range that has data. The zoom stays as it was, so that one line can be compared from star to star.
function drawSpectrum(holder, wavelength, [flux, error, model], settings) {
  const covered = (values) => values.slice(flux.findIndex(Number.isFinite), flux.findLastIndex(Number.isFinite) + 1);
  const line = (name, style, values) => ({ name, style, values: covered(values) });
  const noisyLine = (name, values) => ({ ...line(name, "plain data", values), noise: covered(error) });
  const residual = flux.map((value, pixel) => value - model[pixel]);
  zoomChart(holder, {
    x: { title: settings.wavelengthTitle, values: covered(wavelength) },
    panels: [
      { title: "Flux over the continuum", height: 210, lines: [line("model", "M model", model), noisyLine("data", flux)] },
      { title: "Data less model", height: 70, lines: [line("noise (one sigma)", "C band", error), noisyLine("residual", residual)] },
    ],
    marks: settings.marks,
    span: holder.isZoomed ? holder.span : undefined,
  });
}

// Write a star's names, values and flags. `cell` returns the text of one of its columns, or null if that is unknown.
function describeStar(cell, settings) {
  byId("star-name").textContent = cell("Star");
  const kinds = settings.nameKinds.filter((kind) => cell(`name: ${kind}`));
  byId("star-names").textContent = kinds.map((kind) => `${kind} ${cell(`name: ${kind}`)}`).join(" · ");
  const entries = settings.quantities.map(([title, symbol, unit]) => {
    const value = element("dd");
    const error = cell(`${title} error`) ? ` ± ${cell(`${title} error`)}` : "";
    if (cell(title) === null) value.append(element("small", { textContent: "not known" }));
    else value.append(element("b", { textContent: cell(title) }), element("small", { textContent: `${error} ${unit}` }));
    const entry = element("div");
    entry.append(element("dt", { textContent: symbol }), value);
    if (cell(`${title} known`)) entry.append(element("dd", { className: "soft", textContent: `known ${cell(`${title} known`)}` }));
    return entry;
  });
  byId("star-values").replaceChildren(...entries);
  const flags = cell("Flags").split(" ").filter(Boolean);
  const reasons = [...flags.map((flag) => `${flag}: ${settings.meanings[flag]}`), cell("Problem")];
  byId("star-flags").textContent = reasons.join("\n").trim();
  byId("star-flags").hidden = !flags.length;
}

// Let stars be chosen in the Kiel diagram, and pick out those that pass the table's search and filter.
// Return a function that rings one row's point.
function linkDiagram(chart, table, diagram) {
  const columns = diagram.map(([title]) => table.titles.indexOf(title));
  const scales = diagram.map(([, low, high, isLogarithmic]) => (isLogarithmic ? d3.scaleLog() : d3.scaleLinear()).domain([low, high]));
  const placeOf = (row) => {
    const [across, up] = scales.map((scale, axis) => 100 * scale(parseFloat(row[columns[axis]])));
    return [across, 100 - up];
  };
  const reading = ([key, row]) => {
    const [across, down] = placeOf(row);
    return [across, [row[0], ...diagram.map(([title], axis) => `${title} ${row[columns[axis]]}`)].join("\n"), down, key];
  };
  let readings = null;
  const currentReadings = () =>
    (readings ??= table.matches().map(reading).filter(([across, , down]) => Number.isFinite(across + down)).sort((one, other) => one[0] - other[0]));
  chart.tabIndex = 0;
  offerReadings(chart, currentReadings);

  const matches = d3.select(chart).select("svg svg").append("path").attr("class", "scatter matches");
  table.addEventListener("narrow", () => {
    readings = null;
    const isNarrowed = table.querySelector("input").value !== "" || table.querySelector("select").selectedIndex > 0;
    const points = isNarrowed ? currentReadings().map(([across, , down]) => `M${across.toFixed(1)} ${down.toFixed(1)}h0`) : [];
    chart.classList.toggle("narrowed", isNarrowed);
    matches.attr("d", [...new Set(points)].join(""));
  });

  const ring = d3.select(chart).select("svg").append("circle").attr("class", "ring");
  return (row) => {
    const [across, down] = placeOf(row);
    const isPlaced = Number.isFinite(across + down);
    ring.attr("r", isPlaced ? 7 : 0);
    if (isPlaced) ring.attr("cx", `${across}%`).attr("cy", `${down}%`);
  };
}

// The table leaves out the folder and the extension that all files share, so a search must leave them out too.
function shortName(path, { folder, extension }) {
  const name = path.startsWith(folder) ? path.slice(folder.length) : path;
  const dot = [...name.matchAll(/\./g)].find(({ index }) => extension.startsWith(name.slice(index)));
  return name.slice(0, dot?.index);
}

function whyNoSpectrum(cell) {
  if (cell("χ²") === null) return "There is no spectrum to show.";
  return `This page does not hold this spectrum. To see it, run heliaster spectra measure or evaluate with --report and --show "${cell("Star")}".`;
}

tablesReady.then(() => {
  const settings = pageData("browser-settings");
  const held = pageData("held-spectra");
  const table = byId("stars");
  const ringStar = linkDiagram(byId("kiel").querySelector(".chart"), table, settings.diagram);
  let chosenKey;

  async function show(key) {
    const row = table.rowOf(key);
    if (!row) return;
    chosenKey = key;
    const pixels = key in held.pixels ? await unpacked(held.pixels[key], held.stepsPerContinuum) : null;
    if (key !== chosenKey) return;
    const cell = (title) => row[table.titles.indexOf(title)];
    describeStar(cell, settings);
    table.mark(key);
    ringStar(row);
    byId("spectrum").hidden = byId("star-caption").hidden = !pixels;
    byId("star-absent").hidden = Boolean(pixels);
    if (pixels) drawSpectrum(byId("spectrum"), held.wavelength, pixels, settings);
    else byId("star-absent").textContent = whyNoSpectrum(cell);
  }

  addEventListener("choose", async (event) => {
    await show(event.detail);
    const isOutOfSight = byId("star").getBoundingClientRect().top > 0.75 * innerHeight;
    if (isOutOfSight) byId("star").scrollIntoView({ block: "nearest" });
  });

  table.searchedFor = (text) => shortName(text.trim(), settings);
  table.querySelector("input").placeholder = "Search by any name";
  show(settings.first);
});
