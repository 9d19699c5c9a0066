// Lines that the browser draws from data, in the markup of the kit's charts. D3 zooms, pans and finds the ticks.
"use strict";

const MOST_ZOOM = 1000;
const NOISY = 4;
const isBand = (line) => line.style.includes("band");
const shortNumber = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(4))) : "not known");

// Draw panels that share one x axis into `holder`, in place of what it held. The x values must ascend.
//
//   zoomChart(holder, {
//     x: { title: "Wavelength, Å", values },
//     panels: [{ title: "Flux", height: 220, lines: [{ name: "data", style: "plain thin", values }] }],
//     marks: [{ name: "H-alpha", at: [6564.6], span: [6500, 6630] }],
//     span: [6500, 6630],
//   })
//
// A line breaks at NaN. One with the style "band" is shaded from minus its values to plus them. A line may
// have a `noise` for each value. The holder has the class "dense" while the points are under two pixels apart.
// Each mark is labelled, and has a button that zooms to its span. `span` is the range that is
// shown first. The range in view is kept in `holder.span`, and as text in `data-span`.
// `holder.isZoomed` tells whether that is less than the whole.
function zoomChart(holder, { x, panels, marks = [], span }) {
  const whole = d3.scaleLinear().domain([x.values[0], x.values.at(-1)]).range([0, 100]);
  const root = d3.select(holder).html("");
  const controls = root.append("div").attr("class", "controls");
  const frames = panels.map((panel, index) => addPanel(root, panel, index === panels.length - 1));
  root.append("p").attr("class", "axis-title x").text(x.title);

  let scale = whole;
  let inView = [];
  const draw = () => {
    const [low, high] = (holder.span = scale.domain());
    holder.isZoomed = high - low < 0.999 * (x.values.at(-1) - x.values[0]);
    holder.dataset.span = `${low.toFixed(1)} ${high.toFixed(1)}`;
    inView = d3.range(Math.max(d3.bisectLeft(x.values, low) - 1, 0), Math.min(d3.bisectRight(x.values, high) + 1, x.values.length));
    root.classed("dense", inView.length > width() / 2);
    frames.forEach((frame, index) => drawPanel(frame, panels[index], x.values, inView, scale, marks, index === 0));
  };

  // D3 measures the pointer in pixels, so the zoom is told the present width before each gesture.
  const width = () => frames[0].node().clientWidth || 100;
  const zoom = d3.zoom().scaleExtent([1, MOST_ZOOM]);
  const takeUpView = (frame) => {
    const [left, right] = scale.domain().map((value) => (whole(value) * width()) / 100);
    zoom.translateExtent([[0, -Infinity], [width(), Infinity]]);
    frame.property("__zoom", d3.zoomIdentity.scale(width() / (right - left)).translate(-left, 0));
  };
  const show = (range) => {
    const [first, last] = whole.domain();
    const size = Math.min(Math.max(range[1] - range[0], (last - first) / MOST_ZOOM), last - first);
    const low = Math.min(Math.max(range[0], first), last - size);
    scale = whole.copy().domain([low, low + size]);
    draw();
  };
  const magnify = (factor, shift = 0) => {
    const [low, high] = scale.domain();
    const middle = (low + high) / 2 + shift * (high - low);
    show([middle - (high - low) / factor / 2, middle + (high - low) / factor / 2]);
  };
  zoom.on("zoom", () => {
    scale = whole.copy().domain(d3.event.transform.rescaleX(whole.copy().range([0, width()])).domain());
    draw();
  });

  const reading = (point) => {
    const values = panels.flatMap((panel) => panel.lines.map((line) => `${line.name} ${shortNumber(line.values[point])}`));
    return [scale(x.values[point]), [`${x.title} ${Number(x.values[point].toPrecision(6))}`, ...values].join("\n")];
  };
  let readings = { scale: null };
  const currentReadings = () => {
    if (readings.scale !== scale) readings = { scale, all: inView.map(reading).filter(([across]) => across >= 0 && across <= 100) };
    return readings.all;
  };
  for (const frame of frames) {
    frame.on("pointerdown.view wheel.view", () => takeUpView(frame));
    frame.call(zoom).style("touch-action", "pan-y");
    frame.on("keydown.view", () => {
      const change = { "+": [2], "=": [2], "-": [0.5], ",": [1, -0.25], ".": [1, 0.25] }[d3.event.key];
      if (change && !d3.event.ctrlKey && !d3.event.metaKey) magnify(...change);
    });
    offerReadings(frame.node(), currentReadings);
    chartSizes.observe(frame.node());
  }

  const button = (text, action) => controls.append("button").text(text).on("click", action);
  const [first, last] = whole.domain();
  button("All", () => show([first, last]));
  for (const mark of marks.filter(({ at }) => at.some((place) => place > first && place < last))) {
    button(mark.name, () => show(mark.span));
  }
  button("+", () => magnify(2)).attr("aria-label", "Zoom in");
  button("−", () => magnify(0.5)).attr("aria-label", "Zoom out");
  controls.append("small").text("Scroll or pinch to zoom, and drag to move. Keys: + and − zoom, comma and full stop move.");
  show(span ?? [first, last]);
}

function addPanel(root, panel, isLast) {
  const caption = root.append("figcaption");
  caption.append("span").attr("class", "axis-title").text(panel.title);
  const key = caption.append("span").attr("class", "key");
  for (const line of panel.lines.length > 1 ? panel.lines : []) {
    const entry = key.append("span");
    entry.append("i").attr("class", line.style);
    entry.append("span").text(line.name);
  }
  const frame = root.append("div").attr("class", isLast ? "chart" : "chart joined");
  frame.attr("tabindex", 0).attr("role", "img").attr("aria-label", panel.title);
  frame.style("--height", panel.height ?? 200).style("--label", 5);
  frame.append("svg");
  return frame;
}

// Return a line's values in view, without those that are far noisier than most.
function steadyValues({ values, noise }, inView) {
  const mostNoise = noise && NOISY * d3.median(inView, (point) => noise[point]);
  return inView.filter((point) => !noise || noise[point] <= mostNoise).map((point) => values[point]);
}

// The y axis fits what is in view, but for the noisiest and the most extreme values, which would flatten the rest.
function fittedScale(panel, inView) {
  const lines = panel.lines.filter((line) => !isBand(line));
  const values = Float64Array.from(lines.flatMap((line) => steadyValues(line, inView)));
  const known = values.filter(Number.isFinite).sort();
  const trimmed = Math.floor(known.length / 1000);
  const [low, high] = known.length ? [known[trimmed], known[known.length - 1 - trimmed]] : [0, 1];
  const margin = (high - low) / 12 || 1;
  return d3.scaleLinear().domain([low - margin, high + margin]).range([100, 0]);
}

function drawPanel(frame, panel, xValues, inView, xScale, marks, namesMarks) {
  const yScale = fittedScale(panel, inView);
  const svg = frame.select("svg").html("");
  const add = (tag, style, places) => {
    const shape = svg.append(tag).attr("class", style);
    for (const [name, percent] of Object.entries(places)) shape.attr(name, `${percent}%`);
    return shape;
  };
  for (const tick of yScale.ticks(4)) {
    add("line", "grid", { x2: 100, y1: yScale(tick), y2: yScale(tick) });
    add("text", "y", { y: yScale(tick) }).attr("x", -7).text(shortNumber(tick));
  }
  add("line", "base", { x2: 100, y1: 100, y2: 100 });
  for (const tick of xScale.ticks(8)) {
    add("line", "grid", { x1: xScale(tick), x2: xScale(tick), y2: 100 });
    add("text", "x", { x: xScale(tick), y: 100 }).text(tick);
  }
  const stretched = svg.append("svg").attr("viewBox", "0 0 100 100").attr("preserveAspectRatio", "none");
  for (const mark of marks) {
    const places = mark.at.map(xScale).filter((across) => across >= 0 && across <= 100);
    if (!places.length) continue;
    stretched.append("path").attr("class", "good dashed").attr("d", places.map((across) => `M${across} 0V100`).join(""));
    if (namesMarks) add("text", "note good", { x: d3.mean(places), y: 0 }).text(mark.name);
  }
  for (const line of panel.lines) {
    const height = (sign) => (point) => yScale(sign * line.values[point]).toFixed(2);
    const path = isBand(line) ? d3.area().y0(height(-1)).y1(height(1)) : d3.line().y(height(1));
    path.defined((point) => Number.isFinite(line.values[point])).x((point) => xScale(xValues[point]).toFixed(3));
    stretched.append("path").attr("class", `line ${line.style}`).attr("d", path(inView));
  }
  keepLabelsApart(frame.node());
}
