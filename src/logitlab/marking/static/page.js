// What every part of the marking screen shares.

export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const newId = () => `${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))[0]}`;
export const counted = (n, what) => `${n} ${what}${n === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const query = new URLSearchParams(location.search);
export const place = String(new URLSearchParams(["assignment", "notebook", "cell"].map((n) => [n, query.get(n)])));
// A tab keeps its id, and so its answers, over a reload. A copy of the tab gets a new one.
export const page = sessionStorage.getItem("page") ?? newId();
sessionStorage.removeItem("page");
addEventListener("pagehide", () => sessionStorage.setItem("page", page));

export const outOf = Number($("panes")?.dataset.points);
export const isTested = $("panes")?.dataset.tested === "1";
export const toNumber = (text) => Number(text.trim().replace(",", ".").replace("−", "-").replace(RegExp(` */ *${outOf}$`), ""));

// What the server last said of the question, the group on show, and the saves that can be undone.
export let state = { items: [], comments: [], others: [] };
export let current = null;
export const undoable = [];
export const setState = (reply) => (state = reply);
export const setCurrent = (group) => (current = group);

export function tell(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

export function choose(list, step) {
  const rows = [...list.children], at = rows.findIndex((row) => row.className === "chosen");
  const next = rows[Math.min(Math.max(at + step, 0), rows.length - 1)];
  rows.forEach((row) => (row.className = row === next ? "chosen" : ""));
  next?.scrollIntoView({ block: "nearest" });
  return next;
}
