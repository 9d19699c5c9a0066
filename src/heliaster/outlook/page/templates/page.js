// The outlook knows its age, and reloads once it has been replaced.
"use strict";
const MINUTE = 60e3, HOUR = 60 * MINUTE;

function spell(age) {
  const [count, unit] =
    age < 2 * HOUR ? [age / MINUTE, "minute"] : age < 48 * HOUR ? [age / HOUR, "hour"] : [age / HOUR / 24, "day"];
  return `${Math.floor(count).toLocaleString("en")} ${unit}${Math.floor(count) === 1 ? "" : "s"}`;
}

function showAge() {
  const { issued, kind, lateFrom } = document.body.dataset;
  const age = Date.now() - Date.parse(issued);
  all(".age").forEach((place) => (place.textContent = age < 0 || kind === "simulated" ? "" : `${spell(age)} old`));
  if (kind !== "live") return;
  const isLate = Date.now() >= Date.parse(lateFrom);
  const hasExpired = isLate && age >= 24 * HOUR;
  document.getElementById("late").hidden = !isLate;
  document.getElementById("expired").hidden = !hasExpired;
  document.body.classList.toggle("expired", hasExpired);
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

addEventListener("DOMContentLoaded", () => {
  showAge();
  const isRenewed = location.protocol.startsWith("http") && "latest" in document.body.dataset;
  const check = () => {
    showAge();
    if (isRenewed) reloadIfReplaced();
  };
  setInterval(check, MINUTE);
  document.addEventListener("visibilitychange", () => document.hidden || check());
});
