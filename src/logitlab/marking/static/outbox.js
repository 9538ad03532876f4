// Talking to the server. A save first goes into the browser's own storage, and leaves it only when
// the server has answered, so neither a network cut nor a closed page loses one.
// Stored field names outlast an upgrade: `pile` is a group's key, and `sheets` are sheet ids.

import { $, counted, current, element, page, pause, place } from "./page.js";

export const listeners = { saved() {}, flushed() {} };
export let showsNames = false;
export const toggleNames = () => (showsNames = !showsNames);
export const isFailing = () => Boolean(failure && kept("out").length);

const storagePrefix = `logitlab ${location.pathname.split("/")[1].slice(0, 8)} `;
export const kept = (kind) =>
  Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix + kind)).sort()
    .map((key) => ({ ...JSON.parse(localStorage.getItem(key)), key })).filter((save) => save.place);
let saves = 0, failure = "";
export const keep = (kind, save) =>
  localStorage.setItem(`${storagePrefix}${kind} ${Date.now()} ${String(++saves).padStart(7, "0")} ${page}`, JSON.stringify(save));

export async function post(verb, body, where = place) {
  const sent = JSON.stringify({ who: $("who").value, page, names: showsNames, ...body });
  const options = { method: "POST", body: sent, signal: AbortSignal.timeout(120_000) };
  const response = await fetch(`call/${verb}?${where}`, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function insist(verb, body, where) {
  for (;;) {
    try {
      const reply = await post(verb, body, where);
      failure = "";
      return reply;
    } catch (error) {
      failure = error.message;
    } finally {
      showTrouble();
    }
    await pause(1000);
  }
}

// One page at a time sends what is waiting, in order. A question that is refused holds up no other.
export const flush = () =>
  navigator.locks.request(storagePrefix, async () => {
    const blocked = new Set();
    for (let save; (save = kept("out").find((each) => !blocked.has(each.place))); ) {
      try {
        const reply = await post("save", save, save.place);
        const sheets = Object.keys(reply.refused);
        for (const old of kept("refused")) {
          if (old.place === save.place && old.sheets.every((sheetId) => sheetId in save.seen)) localStorage.removeItem(old.key);
        }
        if (sheets.length) keep("refused", { ...save, sheets, reason: reply.refused[sheets[0]] });
        localStorage.removeItem(save.key);
        if (save.place === place) listeners.saved(reply);
        if (!blocked.size) failure = "";
      } catch (error) {
        failure = error.message;
        blocked.add(save.place);
      }
    }
    showTrouble();
    listeners.flushed();
  });

export const refusals = () => kept("refused").filter((save) => save.place === place);

export function showTrouble() {
  const waiting = kept("out").length, lines = [];
  $("saving").textContent = waiting ? `Saving ${waiting}…` : "All saved";
  if (failure) {
    const safe = waiting ? ` ${counted(waiting, "mark")} not saved yet: this browser keeps trying, even after a reload.` : "";
    lines.push(element("p", {}, failure + safe));
  }
  const refused = kept("refused");
  for (const where of new Set(refused.map((save) => save.place))) {
    const count = refused.filter((save) => save.place === where).length;
    const name = new URLSearchParams(where).get("cell");
    const when = current?.refused ? "It is below, for you to decide." : "It comes back after this answer.";
    const next = where === place ? when : element("a", { href: `question?${where}` }, "Look at it");
    lines.push(element("p", {}, `Not saved: ${counted(count, "mark")} on ${name}. `, next));
  }
  if (refused.length) $("saving").textContent = "Not all saved";
  $("trouble").replaceChildren(...lines);
}
