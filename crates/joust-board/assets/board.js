// Every page works without this. It adds the choice of theme, and live updates.
"use strict";

const root = document.documentElement;
const chosen = localStorage.getItem("theme");
if (chosen) root.dataset.theme = chosen;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

// Changes only what differs, so that focus, selection and scrolling stay where they are.
function renew(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  const [olds, news] = [[...old.childNodes], [...fresh.childNodes]];
  news.forEach((node, place) => (olds[place] ? renew(olds[place], node) : old.append(node)));
  olds.slice(news.length).forEach((node) => node.remove());
}

function follow(address) {
  let events;
  let isLoading = false;
  let isBehind = false;

  async function load() {
    isBehind = isLoading;
    if (isLoading) return;
    isLoading = true;
    try {
      const response = await fetch(location.href);
      if (!response.ok) return;
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.querySelector("main");
      if (!fresh.dataset.events) {
        events.close();
        document.removeEventListener("visibilitychange", listen);
      }
      renew(document.querySelector("main"), fresh);
    } catch {
      // The board is away. Its stream reconnects, and begins with an event.
    } finally {
      isLoading = false;
      if (isBehind) load();
    }
  }

  // A browser opens only six connections to a site, so a hidden tab gives its own back.
  function listen() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource(address);
    events.onmessage = load;
  }

  document.addEventListener("visibilitychange", listen);
  listen();
}

document.addEventListener("DOMContentLoaded", () => {
  const button = document.getElementById("theme");
  button.hidden = false;
  button.addEventListener("click", switchTheme);
  const address = document.querySelector("main").dataset.events;
  if (address) follow(address);
});
