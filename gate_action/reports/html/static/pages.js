// Every page works without this. It keeps a page up to date while a job runs, and the line
// under Run gate in step with the picker.

const FIRST_WAIT_MS = 400;
const LONGEST_WAIT_MS = 3000;

function follow(wait) {
  if (!document.querySelector("[data-pending]")) return;
  const again = () => follow(Math.min(wait * 1.3, LONGEST_WAIT_MS));
  // A request that fails is only tried again: a job outlives a restart of the server.
  setTimeout(() => refresh().then(again, again), wait);
}

async function refresh() {
  const reply = await fetch(location.href);
  if (reply.status >= 500) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const update = fresh.getElementById(region.id);
    if (!update) return location.reload();
    if (update.innerHTML !== region.innerHTML) replace(region, update);
  }
}

function replace(region, update) {
  const focused = region.contains(document.activeElement) && document.activeElement.href;
  region.replaceChildren(...update.childNodes);
  [...region.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
}

const picker = document.getElementById("gated");
picker?.addEventListener("change", () => {
  document.getElementById("will-run").textContent = picker.selectedOptions[0].dataset.line;
});

follow(FIRST_WAIT_MS);
