// The queue of answers, each a pile of equal ones.

import { entered, fill, followRubric, scoreOf } from "./form.js";
import { flush, insist, keep, kept, listeners, post, refusals, showTrouble, toggleNames } from "./outbox.js";
import { $, current, element, isTested, page, place, query, setCurrent, setState, state, tell, undoable } from "./page.js";

const AHEAD = 6;
const DOUBLE_PRESS_MS = 700;
const AWAY_MS = 600_000;
export let isBusy = false;
let queue = [], skipped = [], trail = [], last = "", dealing = null, shownAt = -Infinity, activeAt = Date.now();

export const isJustShown = () => performance.now() - shownAt < DOUBLE_PRESS_MS;

export function noteKey(key) {
  activeAt = Date.now();
  if (key !== "Enter") shownAt = -Infinity;
}

export function learn(reply) {
  const hasChanged = state.version && state.version !== reply.version;
  setState(reply);
  $("progress").max = reply.total || 1;
  $("progress").value = reply.total - reply.left - reply.flagged;
  $("count").textContent = `${reply.left} of ${reply.total} left${reply.flagged ? `, ${reply.flagged} flagged` : ""}`;
  if (hasChanged && current) followRubric();
  return reply.piles;
}

const heldKeys = () => [...(current ? [current] : []), ...queue].map((pile) => pile.key);

function topUp() {
  dealing ??= (async () => {
    const unsent = kept("out").map((save) => save.pile);
    const held = [...heldKeys(), ...unsent], count = AHEAD - queue.length + 2;
    const request = { held, passed: skipped.map((pile) => pile.key), after: last, count, flagged: query.has("flagged") };
    const piles = learn(await insist("deal", request));
    const here = new Set([...(current ? [current] : []), ...queue].flatMap((pile) => Object.keys(pile.seen)));
    queue.push(...piles.filter((pile) => !Object.keys(pile.seen).some((sheet) => here.has(sheet))));
    last = piles.at(-1)?.key ?? last;
    dealing = null;
  })();
  return dealing;
}

async function advance() {
  const [refused] = refusals();
  if (refused && !queue.some((pile) => pile.refused?.key === refused.key)) {
    const piles = learn(await insist("show", { sheets: refused.sheets }));
    if (piles.length) {
      queue.unshift(...piles.map((pile) => ({ ...pile, refused })));
    } else {
      alert(`Your mark was not saved. ${refused.reason}`);
      localStorage.removeItem(refused.key);
    }
  }
  if (!queue.length) {
    setCurrent(null);
    await dealing;
    await flush();
    if (refusals().length) return advance();
    if (!queue.length) await topUp();
  }
  show(queue.shift() ?? null);
  if (current && queue.length < AHEAD / 2 + 1) topUp();
}

function leave() {
  if (current.refused) localStorage.removeItem(current.refused.key);
  trail.push(current);
  showTrouble();
}

function show(pile, draft) {
  setCurrent(pile);
  $("answer").hidden = $("about").hidden = !pile;
  $("form").style.visibility = pile ? "" : "hidden";
  $("finished").hidden = Boolean(pile);
  tell("");
  showTrouble();
  shownAt = performance.now();
  if (!pile) return showEnd();
  const count = Object.keys(pile.seen).length;
  const size = count === 1 ? "One answer" : `${count} ${isTested ? "answers that are wrong alike" : "equal answers"}, marked together`;
  const tests = isTested ? `the tests gave ${pile.automatic}` : "";
  $("about").textContent = [size, tests, pile.students.join(", "), pile.note].filter(Boolean).join(" · ");
  $("answer").innerHTML = pile.html; // The server has made it inert.
  $("sheet").scrollTop = 0;
  $("history").replaceChildren(...pile.history.map((line) => element("p", {}, line)));
  if (pile.refused) {
    const { after, seen, reason } = pile.refused;
    const isSameAnswer = Object.entries(pile.seen).every(([sheet, version]) => seen[sheet] === version);
    const theirs = pile.marking.is_marked ? ` It now has ${scoreOf(pile.marking)}.` : "";
    const choice = isSameAnswer ? "Enter saves yours; s leaves it as it is." : "Mark it afresh.";
    const comment = after.comment && !isSameAnswer ? ` Your comment was: ${after.comment}` : "";
    tell(`Your mark of ${scoreOf(after)} was not saved. ${reason}${theirs} ${choice}${comment}`);
    draft ??= isSameAnswer ? after : undefined;
  }
  fill(draft ?? pile.offer ?? pile.marking);
  $("answer").focus({ preventScroll: true });
}

function showEnd() {
  const others = state.others.length ? `The rest are with ${state.others.join("; ")}. A page that has gone away gives them up within two minutes.` : "";
  const mine = skipped.length ? `You skipped ${skipped.length}: press s to see them.` : "";
  $("why").textContent = [others, mine].filter(Boolean).join(" ") || "Nothing is left here.";
  $("onward").focus();
}

function send(pile, after) {
  keep("out", { place, pile: pile.key, who: $("who").value, seen: pile.seen, before: pile.marking, after });
  Object.assign(pile, { marking: after, offer: null, note: "" });
  showTrouble();
  flush();
}

export function commit(after) {
  const pile = current;
  undoable.push({ pile, before: pile.marking });
  $("last").textContent = `Last: ${after.flag ? "flagged" : scoreOf(after)}`;
  send(pile, after);
  leave();
  pile.refused = null;
  return advance();
}

export function interrupt(piles, draft) {
  const coming = new Set(piles.flatMap((pile) => Object.keys(pile.seen)));
  const isOther = (pile) => pile && !Object.keys(pile.seen).some((sheet) => coming.has(sheet));
  queue = [...piles.slice(1), ...[current, ...queue].filter(isOther)];
  show(piles[0], draft);
}

export async function fetchPiles(request) {
  await flush();
  return learn(await insist("show", request));
}

export function skip() {
  if (!current) {
    [queue, skipped] = [skipped, []];
    return queue.length ? advance() : undefined;
  }
  if (!current.marking.is_marked && !current.refused) skipped.push(current);
  leave();
  current.refused = null;
  return advance();
}

export function undo() {
  const { pile, before } = undoable.pop() ?? {};
  if (!pile) return tell("There is nothing to undo.");
  const draft = pile.marking;
  send(pile, before);
  trail = trail.filter((other) => other !== pile);
  interrupt([pile], draft);
  tell("Undone. What you had entered is filled in, but not saved.");
}

export function back() {
  const pile = trail.pop();
  skipped = skipped.filter((other) => other !== pile);
  if (pile) interrupt([pile]);
}

export async function names() {
  toggleNames();
  if (!current) return;
  const draft = entered(), [pile] = await fetchPiles({ sheets: Object.keys(current.seen) });
  await dealing;
  queue = [];
  show(Object.assign(current, { students: pile?.students ?? [] }), draft.items || $("points").value ? draft : undefined);
  topUp();
}

// Keys that come while the next answer is being fetched would land on one that nobody has seen.
export async function act(action) {
  if (isBusy) return;
  $("desk").ariaBusy = isBusy = true;
  try {
    await action();
  } finally {
    $("desk").ariaBusy = isBusy = false;
  }
}

export function startQueue() {
  listeners.saved = learn;
  listeners.flushed = () => !current && refusals().length && act(advance);
  setInterval(() => {
    if (current && !dealing && Date.now() - activeAt < AWAY_MS) post("deal", { held: heldKeys() }).then(learn, () => {});
    if (!current && state.others.length) act(advance);
  }, 30_000);
  addEventListener("pagehide", () => navigator.sendBeacon(`call/deal?${place}`, JSON.stringify({ page })));
  act(async () => {
    await flush();
    if (query.has("student")) queue = await fetchPiles({ student: query.get("student") });
    await advance();
  });
}
