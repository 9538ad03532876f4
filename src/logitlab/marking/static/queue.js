// The queue of answers. Equal answers come as one group, and are marked together.

import { entered, fill, followRubric, scoreOf } from "./form.js";
import { flush, insist, keep, kept, listeners, post, refusals, showTrouble, toggleNames } from "./outbox.js";
import { $, current, element, isTested, page, place, query, setCurrent, setState, state, tell, undoable } from "./page.js";

const AHEAD = 6;
const DOUBLE_PRESS_MS = 700;
const AWAY_MS = 600_000;
export let isBusy = false;
let queue = [], skipped = [], trail = [], last = "", claiming = null, shownAt = -Infinity, activeAt = Date.now();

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
  return reply.groups;
}

const heldKeys = () => [...(current ? [current] : []), ...queue].map((group) => group.key);

function topUp() {
  claiming ??= (async () => {
    const unsent = kept("out").map((save) => save.pile);
    const held = [...heldKeys(), ...unsent], count = AHEAD - queue.length + 2;
    const request = { held, passed: skipped.map((group) => group.key), after: last, count, flagged: query.has("flagged") };
    const groups = learn(await insist("claim", request));
    const here = new Set([...(current ? [current] : []), ...queue].flatMap((group) => Object.keys(group.seen)));
    queue.push(...groups.filter((group) => !Object.keys(group.seen).some((sheetId) => here.has(sheetId))));
    last = groups.at(-1)?.key ?? last;
    claiming = null;
  })();
  return claiming;
}

async function advance() {
  const [refused] = refusals();
  if (refused && !queue.some((group) => group.refused?.key === refused.key)) {
    const groups = learn(await insist("show", { sheet_ids: refused.sheets }));
    if (groups.length) {
      queue.unshift(...groups.map((group) => ({ ...group, refused })));
    } else {
      alert(`Your mark was not saved. ${refused.reason}`);
      localStorage.removeItem(refused.key);
    }
  }
  if (!queue.length) {
    setCurrent(null);
    await claiming;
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

function show(group, draft) {
  setCurrent(group);
  $("answer").hidden = $("about").hidden = !group;
  $("form").style.visibility = group ? "" : "hidden";
  $("finished").hidden = Boolean(group);
  tell("");
  showTrouble();
  shownAt = performance.now();
  if (!group) return showEnd();
  const count = Object.keys(group.seen).length;
  const size = count === 1 ? "One answer" : `${count} ${isTested ? "answers that are wrong alike" : "equal answers"}, marked together`;
  const tests = isTested ? `the tests gave ${group.automatic}` : "";
  $("about").textContent = [size, tests, group.students.join(", "), group.note].filter(Boolean).join(" · ");
  $("answer").innerHTML = group.html; // The server has made it inert.
  $("answer-pane").scrollTop = 0;
  $("history").replaceChildren(...group.history.map((line) => element("p", {}, line)));
  if (group.refused) {
    const { after, seen, reason } = group.refused;
    const isSameAnswer = Object.entries(group.seen).every(([sheetId, version]) => seen[sheetId] === version);
    const theirs = group.marking.is_marked ? ` It now has ${scoreOf(group.marking)}.` : "";
    const choice = isSameAnswer ? "Enter saves yours; s leaves it as it is." : "Mark it afresh.";
    const comment = after.comment && !isSameAnswer ? ` Your comment was: ${after.comment}` : "";
    tell(`Your mark of ${scoreOf(after)} was not saved. ${reason}${theirs} ${choice}${comment}`);
    draft ??= isSameAnswer ? after : undefined;
  }
  fill(draft ?? group.offer ?? group.marking);
  $("answer").focus({ preventScroll: true });
}

function showEnd() {
  const others = state.others.length ? `The rest are with ${state.others.join("; ")}. A page that has gone away gives them up within two minutes.` : "";
  const mine = skipped.length ? `You skipped ${skipped.length}: press s to see them.` : "";
  $("why").textContent = [others, mine].filter(Boolean).join(" ") || "Nothing is left here.";
  $("onward").focus();
}

function send(group, after) {
  keep("out", { place, pile: group.key, who: $("who").value, seen: group.seen, before: group.marking, after });
  Object.assign(group, { marking: after, offer: null, note: "" });
  showTrouble();
  flush();
}

export function commit(after) {
  const group = current;
  undoable.push({ group, before: group.marking });
  $("last").textContent = `Last: ${after.flag ? "flagged" : scoreOf(after)}`;
  send(group, after);
  leave();
  group.refused = null;
  return advance();
}

export function interrupt(groups, draft) {
  const coming = new Set(groups.flatMap((group) => Object.keys(group.seen)));
  const isOther = (group) => group && !Object.keys(group.seen).some((sheetId) => coming.has(sheetId));
  queue = [...groups.slice(1), ...[current, ...queue].filter(isOther)];
  show(groups[0], draft);
}

export async function fetchGroups(request) {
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
  const { group, before } = undoable.pop() ?? {};
  if (!group) return tell("There is nothing to undo.");
  const draft = group.marking;
  send(group, before);
  trail = trail.filter((other) => other !== group);
  interrupt([group], draft);
  tell("Undone. What you had entered is filled in, but not saved.");
}

export function back() {
  const group = trail.pop();
  skipped = skipped.filter((other) => other !== group);
  if (group) interrupt([group]);
}

export async function names() {
  toggleNames();
  if (!current) return;
  const draft = entered(), [group] = await fetchGroups({ sheet_ids: Object.keys(current.seen) });
  await claiming;
  queue = [];
  show(Object.assign(current, { students: group?.students ?? [] }), draft.items || $("points").value ? draft : undefined);
  topUp();
}

// Keys that come while the next answer is being fetched would land on one that nobody has seen.
export async function act(action) {
  if (isBusy) return;
  $("panes").ariaBusy = isBusy = true;
  try {
    await action();
  } finally {
    $("panes").ariaBusy = isBusy = false;
  }
}

export function startQueue() {
  listeners.saved = learn;
  listeners.flushed = () => !current && refusals().length && act(advance);
  setInterval(() => {
    if (current && !claiming && Date.now() - activeAt < AWAY_MS) post("claim", { held: heldKeys() }).then(learn, () => {});
    if (!current && state.others.length) act(advance);
  }, 30_000);
  addEventListener("pagehide", () => navigator.sendBeacon(`call/claim?${place}`, JSON.stringify({ page })));
  act(async () => {
    await flush();
    if (query.has("student")) queue = await fetchGroups({ student: query.get("student") });
    await advance();
  });
}
