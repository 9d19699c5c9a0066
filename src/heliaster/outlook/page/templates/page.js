"use strict";
document.documentElement.classList.add("scripted");
const all = (selector) => [...document.querySelectorAll(selector)];
const MINUTE = 60e3, HOUR = 60 * MINUTE;

function spell(age) {
  const [count, unit] =
    age < 2 * HOUR ? [age / MINUTE, "minute"] : age < 48 * HOUR ? [age / HOUR, "hour"] : [age / HOUR / 24, "day"];
  return `${Math.floor(count).toLocaleString("en")} ${unit}${Math.floor(count) === 1 ? "" : "s"}`;
}

function showAge() {
  const { issued, kind, lateHours } = document.body.dataset;
  const age = Date.now() - Date.parse(issued);
  all(".age").forEach((place) => (place.textContent = age < 0 || kind === "simulated" ? "" : `${spell(age)} old`));
  if (kind !== "live") return;
  document.getElementById("late").hidden = age < lateHours * HOUR;
  document.getElementById("expired").hidden = age < 24 * HOUR;
  document.body.classList.toggle("expired", age >= 24 * HOUR);
}

// A plain reload would trade this page for the browser's error page whenever the server is down.
async function reloadIfReplaced() {
  try {
    const reply = await fetch(location.pathname, { cache: "no-cache" });
    const made = (await reply.text()).match(/<body [^>]*data-made="([^"]+)"/);
    if (reply.ok && made && made[1] !== document.body.dataset.made) location.reload();
  } catch {
    // The page keeps showing its age, and asks again.
  }
}

function choose(id) {
  const panels = all(".region");
  const chosen = panels.find((panel) => panel.id === id) ?? panels[0];
  panels.forEach((panel) => panel.classList.toggle("chosen", panel === chosen));
  all("[data-region]").forEach((item) => item.setAttribute("aria-current", item.dataset.region === chosen?.id));
  return chosen;
}

function offerRegions() {
  choose(location.hash.slice(1));
  addEventListener("hashchange", () => {
    if (location.hash.startsWith("#region-")) choose(location.hash.slice(1)).scrollIntoView({ block: "nearest" });
  });
  for (const item of all("[data-region]")) {
    item.addEventListener("click", (event) => {
      event.preventDefault();
      const panel = choose(item.dataset.region);
      history.replaceState(null, "", `#${panel.id}`);
      panel.focus({ preventScroll: true });
      panel.scrollIntoView({ block: "nearest" });
    });
  }
}

function offerReadings() {
  const tip = document.getElementById("tip");
  const cursor = Object.assign(document.createElement("div"), { className: "cursor" });
  const hide = () => {
    tip.hidden = true;
    cursor.remove();
  };
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
  for (const chart of all("[data-readings]")) {
    const readings = JSON.parse(chart.dataset.readings);
    let current = readings.length - 1;
    const show = (index) => {
      current = Math.max(0, Math.min(index, readings.length - 1));
      const [place, text] = readings[current], frame = chart.getBoundingClientRect();
      const x = frame.left + (frame.width * place) / 100;
      chart.append(cursor);
      cursor.style.left = `${place}%`;
      tip.textContent = text;
      tip.hidden = false;
      const fits = x + 12 + tip.offsetWidth < document.documentElement.clientWidth;
      tip.style.left = `${scrollX + Math.max(4, fits ? x + 10 : x - 10 - tip.offsetWidth)}px`;
      tip.style.top = `${scrollY + frame.top}px`;
    };
    const point = (event) => {
      const frame = chart.getBoundingClientRect();
      const distances = readings.map(([place]) => Math.abs(frame.left + (frame.width * place) / 100 - event.clientX));
      show(distances.indexOf(Math.min(...distances)));
    };
    chart.addEventListener("pointermove", point);
    chart.addEventListener("pointerdown", point);
    chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
    chart.addEventListener("focus", () => show(current));
    chart.addEventListener("blur", hide);
    chart.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
      if (!step) return;
      event.preventDefault();
      show(current + step * (event.shiftKey ? 10 : 1));
    });
  }
}

addEventListener("DOMContentLoaded", () => {
  showAge();
  offerRegions();
  offerReadings();
  const renewed = location.protocol.startsWith("http") && "latest" in document.body.dataset;
  const check = () => {
    showAge();
    if (renewed) reloadIfReplaced();
  };
  setInterval(check, MINUTE);
  document.addEventListener("visibilitychange", () => document.hidden || check());
});
