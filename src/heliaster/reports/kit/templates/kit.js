// What every page does: it gives the values of its charts, keeps their labels apart, and marks tables that scroll.
"use strict";
document.documentElement.classList.add("scripted");

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

// Return what `Page.data` embedded under this name.
const pageData = (name) => JSON.parse(document.getElementById(name).textContent);

// Tell the page's own script that a row or a point was chosen. The event bubbles, and its `detail` is the key.
const announceChoice = (source, key) => source.dispatchEvent(new CustomEvent("choose", { detail: key, bubbles: true }));

function overlap(one, other, gap) {
  const sideBySide = one.right + gap <= other.left || other.right + gap <= one.left;
  return !sideBySide && one.bottom - 1 > other.top && other.bottom - 1 > one.top;
}

// Show every label of an axis, or every second, and so on, until they stand apart. Then hide each other label
// that would cover an earlier one.
function keepLabelsApart(chart) {
  const measure = (selector) => all(selector, chart).map((label) => ({ label, box: label.getBoundingClientRect() }));
  const groups = { x: measure("text.x"), y: measure("text.y"), notes: measure("text.note") };
  const thinned = (ticks) => {
    for (let stride = 1; ; stride++) {
      const chosen = ticks.filter((_, index) => index % stride === 0);
      if (chosen.every((tick, index) => !index || !overlap(chosen[index - 1].box, tick.box, 6))) return chosen;
    }
  };
  const pageWidth = document.documentElement.clientWidth;
  const kept = [];
  for (const item of [...thinned(groups.y), ...thinned(groups.x), ...groups.notes]) {
    const isOnPage = item.box.left >= 0 && item.box.right <= pageWidth;
    if (isOnPage && !kept.some((earlier) => overlap(earlier.box, item.box, 2))) kept.push(item);
  }
  for (const item of Object.values(groups).flat()) item.label.classList.toggle("crowded", !kept.includes(item));
}

const cursor = element("div");

function hideReading() {
  document.getElementById("tip").hidden = true;
  cursor.remove();
}

// A reading is [percent from the left, text], and for a point also [..., percent from the top, key].
function showReading(chart, [across, text, down]) {
  const tip = document.getElementById("tip");
  const frame = chart.getBoundingClientRect();
  const x = frame.left + (frame.width * across) / 100;
  cursor.className = down === undefined ? "cursor" : "cursor point";
  cursor.style.left = `${across}%`;
  cursor.style.top = `${down ?? 0}%`;
  chart.append(cursor);
  tip.textContent = text;
  tip.hidden = false;
  const fitsOnRight = x + 12 + tip.offsetWidth < document.documentElement.clientWidth;
  tip.style.left = `${scrollX + Math.max(4, fitsOnRight ? x + 10 : x - 10 - tip.offsetWidth)}px`;
  tip.style.top = `${scrollY + frame.top + (frame.height * (down ?? 0)) / 100}px`;
}

// Let the pointer and the arrow keys move through the readings that `currentReadings` returns, in order along x.
function offerReadings(chart, currentReadings) {
  let current = Infinity;
  const show = (index) => {
    const readings = currentReadings();
    current = Math.max(0, Math.min(index, readings.length - 1));
    if (readings.length) showReading(chart, readings[current]);
  };
  const showNearest = (event) => {
    const frame = chart.getBoundingClientRect();
    const distances = currentReadings().map(([across, , down]) =>
      Math.hypot(
        frame.left + (frame.width * across) / 100 - event.clientX,
        down === undefined ? 0 : frame.top + (frame.height * down) / 100 - event.clientY,
      ),
    );
    show(distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0));
  };
  const choose = () => {
    const key = currentReadings()[current]?.[3];
    if (key) announceChoice(chart, key);
  };
  chart.addEventListener("pointermove", showNearest);
  chart.addEventListener("pointerdown", showNearest);
  chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hideReading());
  chart.addEventListener("click", choose);
  chart.addEventListener("focus", () => show(current));
  chart.addEventListener("blur", hideReading);
  chart.addEventListener("keydown", (event) => {
    if (event.key === "Enter") choose();
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    show(current + step * (event.shiftKey ? 10 : 1));
  });
}

// While a table is wider than its frame, say so, and let the keyboard reach the frame to scroll it.
function watchWidth(frame) {
  const hint = element("p", { className: "scroll-hint", textContent: "Scroll sideways for more columns →", hidden: true });
  const holder = element("div");
  frame.replaceWith(holder);
  // Below a long table, the hint would be out of sight.
  const isLong = frame.querySelectorAll("tr").length > 15;
  holder.append(...(isLong ? [hint, frame] : [frame, hint]));
  const update = () => {
    // The class lets the first column wrap, so the table is measured without it.
    frame.classList.remove("overflows");
    frame.classList.toggle("overflows", frame.scrollWidth > frame.clientWidth + 1);
    hint.hidden = frame.scrollWidth <= frame.clientWidth + 1;
    frame.tabIndex = hint.hidden ? -1 : 0;
  };
  // Changing sizes within the observer's own call would make it call again.
  const observer = new ResizeObserver(() => setTimeout(update));
  observer.observe(frame);
  observer.observe(frame.querySelector("table"));
}

const chartSizes = new ResizeObserver((changes) => changes.forEach((change) => keepLabelsApart(change.target)));

addEventListener("keydown", (event) => event.key === "Escape" && hideReading());
// A reading that stayed where it was could lie beyond the narrower page.
addEventListener("resize", hideReading);
addEventListener("DOMContentLoaded", () => {
  all(".chart").forEach((chart) => chartSizes.observe(chart));
  all(".scroll").forEach(watchWidth);
  for (const chart of all("[data-readings]")) {
    let readings;
    offerReadings(chart, () => (readings ??= JSON.parse(chart.dataset.readings)));
  }
});
