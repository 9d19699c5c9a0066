// One region's panel is shown at a time. A row of the table, a mark on the Sun or the address chooses it.
"use strict";

function showRegion(id) {
  const panels = all(".region");
  const chosen = panels.find((panel) => panel.id === id) ?? panels[0];
  panels.forEach((panel) => panel.classList.toggle("chosen", panel === chosen));
  all("[data-key]").forEach((item) => item.setAttribute("aria-current", item.dataset.key === chosen?.id));
  return chosen;
}

function followAddress() {
  const panel = showRegion(location.hash.slice(1));
  if (location.hash === `#${panel?.id}`) panel.scrollIntoView({ block: "nearest" });
}

addEventListener("DOMContentLoaded", () => {
  followAddress();
  addEventListener("hashchange", () => location.hash.startsWith("#region-") && followAddress());
  for (const item of all("[data-key]")) {
    item.addEventListener("click", (event) => {
      event.preventDefault();
      const panel = showRegion(item.dataset.key);
      history.replaceState(null, "", `#${panel.id}`);
      panel.focus({ preventScroll: true });
      panel.scrollIntoView({ block: "nearest" });
    });
  }
});
