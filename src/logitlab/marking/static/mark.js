// The marking screen. A save first goes into the browser's own storage, and leaves it only when the
// server has answered, so neither a network cut nor a closed page loses one.

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const newId = () => `${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))[0]}`;
const round = (value) => Math.round(value * 1e6) / 1e6;
const counted = (n, what) => `${n} ${what}${n === 1 ? "" : "s"}`;
const toNumber = (text) => Number(text.trim().replace(",", ".").replace("−", "-").replace(RegExp(` */ *${outOf}$`), ""));

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const query = new URLSearchParams(location.search);
const place = String(new URLSearchParams(["assignment", "notebook", "cell"].map((n) => [n, query.get(n)])));
// A tab keeps its id, and so its answers, over a reload. A copy of the tab gets a new one.
const page = sessionStorage.getItem("page") ?? newId();
sessionStorage.removeItem("page");
addEventListener("pagehide", () => sessionStorage.setItem("page", page));
let showsNames = false;

// Talking to the server.

const shelf = `logitlab ${location.pathname.split("/")[1].slice(0, 8)} `;
const kept = (kind) =>
  Object.keys(localStorage).filter((key) => key.startsWith(shelf + kind)).sort()
    .map((key) => ({ ...JSON.parse(localStorage.getItem(key)), key })).filter((save) => save.place);
let saves = 0, failure = "";
const keep = (kind, save) =>
  localStorage.setItem(`${shelf}${kind} ${Date.now()} ${String(++saves).padStart(7, "0")} ${page}`, JSON.stringify(save));

async function post(verb, body, where = place) {
  const sent = JSON.stringify({ who: $("who").value, page, names: showsNames, ...body });
  const options = { method: "POST", body: sent, signal: AbortSignal.timeout(120_000) };
  const response = await fetch(`call/${verb}?${where}`, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function insist(verb, body, where) {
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
const flush = () =>
  navigator.locks.request(shelf, async () => {
    const blocked = new Set();
    for (let save; (save = kept("out").find((each) => !blocked.has(each.place))); ) {
      try {
        const reply = await post("save", save, save.place);
        const sheets = Object.keys(reply.refused);
        for (const old of kept("refused")) {
          if (old.place === save.place && old.sheets.every((sheet) => sheet in save.seen)) localStorage.removeItem(old.key);
        }
        if (sheets.length) keep("refused", { ...save, sheets, reason: reply.refused[sheets[0]] });
        localStorage.removeItem(save.key);
        if (save.place === place) learn(reply);
        if (!blocked.size) failure = "";
      } catch (error) {
        failure = error.message;
        blocked.add(save.place);
      }
    }
    showTrouble();
    if ($("desk") && !current && !isBusy && refusals().length) act(advance);
  });

const refusals = () => kept("refused").filter((save) => save.place === place);

function showTrouble() {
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

// The queue of answers.

const AHEAD = 6;
const outOf = Number($("desk")?.dataset.points), isTested = $("desk")?.dataset.tested === "1";
let state = { items: [], comments: [], others: [] };
const DOUBLE_PRESS_MS = 300;
let shownAt = 0, current = null, ticked = new Set(), usesRubric = false, isBusy = false;
let queue = [], skipped = [], trail = [], undoable = [], last = "", dealing = null, activeAt = Date.now();

function learn(reply) {
  const hasChanged = state.version && state.version !== reply.version;
  state = reply;
  $("progress").max = reply.total || 1;
  $("progress").value = reply.total - reply.left - reply.flagged;
  $("count").textContent = `${reply.left} of ${reply.total} left${reply.flagged ? `, ${reply.flagged} flagged` : ""}`;
  if (hasChanged && current) {
    usesRubric ||= !current.marking.is_marked && !$("points").value;
    showItems();
    tell("The rubric has changed. Your marks so far follow it.");
  }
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
    current = null;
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

// Showing one pile.

function tell(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

function show(pile, draft) {
  current = pile;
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
  const others = state.others.length ? `The rest are with ${state.others.join("; ")}.` : "";
  const mine = skipped.length ? `You skipped ${skipped.length}: press s to see them.` : "";
  $("why").textContent = [others, mine].filter(Boolean).join(" ") || "Nothing is left here.";
  $("onward").focus();
}

function fill(marking) {
  const isBlank = !marking.is_marked && marking.items === null && !marking.points;
  usesRubric = marking.items !== null || isBlank;
  ticked = new Set(marking.items ?? []);
  $("points").value = isBlank ? (isTested ? current.automatic : "") : marking.points || (usesRubric ? "" : 0);
  $("extra").value = marking.extra || "";
  $("extra-row").hidden = !marking.extra;
  $("comment").value = marking.comment;
  $("flag").value = "";
  $("flag").hidden = true;
  showItems();
  showComments();
}

function showItems() {
  ticked = new Set(state.items.map((item) => item.id).filter((id) => ticked.has(id)));
  $("items").replaceChildren(...state.items.map((item, position) => {
    const box = element("input", { type: "checkbox", checked: ticked.has(item.id), onchange: () => toggle(position) });
    const key = position < 10 ? [element("kbd", {}, (position + 1) % 10)] : [];
    const points = element("b", {}, item.points > 0 ? `+${item.points}` : item.points);
    return element("li", {}, element("label", {}, ...key, box, points, element("div", { innerHTML: item.html })));
  }));
  showScore();
}

function toggle(position) {
  const item = state.items[position];
  if (!item) return;
  if (!usesRubric) $("points").value = ""; // Ticking replaces a mark that was given as a number.
  usesRubric = true;
  if (!ticked.delete(item.id)) ticked.add(item.id);
  $("items").querySelectorAll("input")[position].checked = ticked.has(item.id);
  showScore();
}

function scoreOf({ items, points }) {
  if (items === null) return points;
  const values = state.items.map((item) => item.points);
  const gains = values.reduce((total, value) => total + Math.max(value, 0), 0);
  const start = values.find(Boolean) < 0 && gains < outOf ? outOf : 0;
  const sum = state.items.reduce((total, item) => total + (items.includes(item.id) ? item.points : 0), start);
  return round(Math.min(Math.max(sum, 0), outOf) + points);
}

function entered() {
  const hasItems = usesRubric && state.items.length > 0;
  return {
    is_marked: true,
    items: hasItems ? state.items.map((item) => item.id).filter((id) => ticked.has(id)) : null,
    points: toNumber($("points").value),
    extra: toNumber($("extra").value),
    comment: $("comment").value.trim(),
    flag: "",
  };
}

function showScore() {
  const marking = entered(), score = scoreOf(marking);
  const isEmpty = marking.items === null && !$("points").value.trim();
  const fits = score >= 0 && score <= outOf && Number.isFinite(marking.extra);
  $("points-label").textContent = marking.items ? "Adjustment" : "Points";
  $("score").textContent = isEmpty || Number.isNaN(score) ? "–" : score;
  $("unfit").textContent = fits ? "" : `The mark must be a number from 0 to ${outOf}.`;
  return fits && !(isEmpty && outOf > 0);
}

function showComments() {
  const typed = $("comment").value;
  const words = typed.toLowerCase().split(/\s+/);
  const known = [...new Set([...undoable.map(({ pile }) => pile.marking.comment).reverse(), ...state.comments])];
  const matches = known.filter((text) => text && text !== typed && words.every((word) => text.toLowerCase().includes(word)));
  const use = (text) => () => ($("comment").value = text);
  $("comments").replaceChildren(...matches.slice(0, 6).map((text) => element("li", { title: text, onclick: use(text) }, text)));
}

function choose(list, step) {
  const rows = [...list.children], at = rows.findIndex((row) => row.className === "chosen");
  const next = rows[Math.min(Math.max(at + step, 0), rows.length - 1)];
  rows.forEach((row) => (row.className = row === next ? "chosen" : ""));
  next?.scrollIntoView({ block: "nearest" });
  return next;
}

// What the keys do.

function send(pile, after) {
  keep("out", { place, pile: pile.key, who: $("who").value, seen: pile.seen, before: pile.marking, after });
  Object.assign(pile, { marking: after, offer: null, note: "" });
  showTrouble();
  flush();
}

function commit(after) {
  const pile = current;
  undoable.push({ pile, before: pile.marking });
  $("last").textContent = `Last: ${after.flag ? "flagged" : scoreOf(after)}`;
  send(pile, after);
  leave();
  pile.refused = null;
  return advance();
}

function interrupt(piles, draft) {
  const coming = new Set(piles.flatMap((pile) => Object.keys(pile.seen)));
  const isOther = (pile) => pile && !Object.keys(pile.seen).some((sheet) => coming.has(sheet));
  queue = [...piles.slice(1), ...[current, ...queue].filter(isOther)];
  show(piles[0], draft);
}

async function fetchPiles(request) {
  await flush();
  return learn(await insist("show", request));
}

const actions = {
  save() {
    if (!current) return location.assign($("onward").href);
    if (!showScore()) return $("points").focus();
    if ($("flag").hidden) return commit(entered());
    return commit({ ...entered(), is_marked: false, flag: $("flag").value.trim() || "Please look at this one." });
  },
  skip() {
    if (!current) {
      [queue, skipped] = [skipped, []];
      return queue.length ? advance() : undefined;
    }
    if (!current.marking.is_marked && !current.refused) skipped.push(current);
    leave();
    current.refused = null;
    return advance();
  },
  undo() {
    const { pile, before } = undoable.pop() ?? {};
    if (!pile) return tell("There is nothing to undo.");
    const draft = pile.marking;
    send(pile, before);
    trail = trail.filter((other) => other !== pile);
    interrupt([pile], draft);
    tell("Undone. What you had entered is filled in, but not saved.");
  },
  back() {
    const pile = trail.pop();
    skipped = skipped.filter((other) => other !== pile);
    if (pile) interrupt([pile]);
  },
  ditto() {
    const before = undoable.at(-1)?.pile.marking;
    if (current && before?.is_marked) fill({ ...before, extra: current.marking.extra });
  },
  comment: () => $("comment").focus(),
  adjust: () => $("points").select() ?? $("points").focus(),
  flag() {
    if (!current) return;
    $("flag").hidden = false;
    if (!$("points").value && !state.items.length) $("points").value = 0;
    $("flag").focus();
  },
  async split() {
    if (current) interrupt(await fetchPiles({ sheets: Object.keys(current.seen), apart: true }));
  },
  async names() {
    showsNames = !showsNames;
    if (!current) return;
    const draft = entered(), [pile] = await fetchPiles({ sheets: Object.keys(current.seen) });
    await dealing;
    queue = [];
    show(Object.assign(current, { students: pile?.students ?? [] }), draft.items || $("points").value ? draft : undefined);
    topUp();
  },
  notebook() {
    if (!current) return;
    const frame = $("whole").firstChild;
    frame.onload = () => {
      const label = [...frame.contentDocument.querySelectorAll(".label")].find((each) => each.textContent.endsWith(` ${query.get("cell")}`));
      label?.scrollIntoView({ block: "center" });
      frame.contentWindow.focus();
      frame.contentDocument.addEventListener("keydown", ({ key }) => ["w", "Escape"].includes(key) && $("whole").close());
    };
    frame.src = `notebook?${place}&sheet=${Object.keys(current.seen)[0]}${showsNames ? "&names=1" : ""}`;
    $("whole").showModal();
  },
  search() {
    $("search").showModal();
    $("words").select();
    find();
  },
  rubric() {
    if (isTested) return;
    edit(state.items);
    $("newer").hidden = !state.newer;
    $("editor").showModal();
  },
  home: () => location.assign("./"),
};

// Keys that come while the next answer is being fetched would land on one that nobody has seen.
async function act(action) {
  if (isBusy) return;
  $("desk").ariaBusy = isBusy = true;
  try {
    await action();
  } finally {
    $("desk").ariaBusy = isBusy = false;
  }
}

let finding = null;
function find() {
  const text = $("words").value;
  finding = flush().then(() => insist("find", { text })).then(({ found, count }) => {
    if (text !== $("words").value) return;
    $("matches").textContent = `${count} found${count > found.length ? `; the first ${found.length} are listed` : ""}`;
    $("found").replaceChildren(...found.map(({ sheets, status, text: words }) => {
      const onclick = () => act(async () => {
        $("search").close();
        interrupt(await fetchPiles({ sheets }));
      });
      return element("li", { onclick }, element("b", {}, status + (sheets.length > 1 ? ` ×${sheets.length}` : "")), words);
    }));
    choose($("found"), 1);
  });
}

let editedVersion = "", seal = "";
function edit(items) {
  editedVersion = state.version;
  $("rows").replaceChildren();
  [...items, null].forEach(addRow);
  forgetEffect();
}

function addRow(item) {
  const points = element("input", { value: item?.points ?? "", size: 4, ariaLabel: "Points", placeholder: "+1" });
  const text = element("input", { value: item?.text ?? "", ariaLabel: "Words", placeholder: "A new item" });
  $("rows").append(element("li", { itemId: item?.id ?? newId() }, points, text));
}

function forgetEffect() {
  seal = "";
  $("effect").replaceChildren();
  $("apply").textContent = "See whom this affects";
  if ($("rows").lastChild.lastChild.value) addRow(null);
}

async function applyRubric() {
  const items = [...$("rows").children]
    .map((row) => ({ id: row.itemId, points: toNumber(row.firstChild.value), text: row.lastChild.value.trim() }))
    .filter((item) => item.text);
  try {
    if (items.some((item) => !Number.isFinite(item.points))) throw new Error("An item's points must be a number.");
    await flush();
    const reply = await post("rubric", { items, version: editedVersion, seal });
    if (reply.saved) {
      $("editor").close();
      return learn(reply);
    }
    const lines = reply.moves.map(({ move, count, students }) => `${counted(count, "student")}: ${move}. ${students.join(", ")}`);
    if (!lines.length) lines.push("No score changes.");
    if (reply.unaware) lines.push(`Marked before the new item, and not ticked for it: ${reply.unaware}. Search finds them again.`);
    if (seal) lines.unshift("Marks have changed meanwhile. The effect is now:");
    $("effect").replaceChildren(element("div", { className: "card" }, ...lines.map((line) => element("p", {}, line))));
    $("apply").textContent = "Apply to everyone";
    seal = reply.seal;
  } catch (error) {
    $("effect").replaceChildren(element("p", { className: "card alert" }, error.message));
  }
}

const KEYS = { s: "skip", ArrowRight: "skip", u: "undo", ArrowLeft: "back", c: "comment", a: "adjust", f: "flag" };
Object.assign(KEYS, { d: "ditto", x: "split", "/": "search", w: "notebook", n: "names", r: "rubric", h: "home" });

async function onSearchKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step || event.key === "Escape" || event.key === "Enter") event.preventDefault();
  if (step) choose($("found"), step);
  if (event.key === "Escape") $("search").close();
  if (event.key === "Enter") await finding, $("found").querySelector(".chosen")?.click();
}

function onKey(event) {
  const { key, target } = event;
  activeAt = Date.now();
  if (key !== "Enter") shownAt = 0;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ($("whole").open && key === "w") return $("whole").close();
  if ($("search").open) return onSearchKey(event);
  if ($("whole").open || $("editor").open) return;
  const isTyping = target.matches("textarea, input:not([type=checkbox])");
  if (key === "Escape" || (key === "Enter" && target === $("who"))) {
    if (target === $("flag")) $("flag").hidden = true;
    return $("answer").focus();
  }
  if (key === "Enter" && !event.shiftKey && !target.matches("button, a:not(#onward)")) {
    event.preventDefault();
    return event.repeat || performance.now() - shownAt < DOUBLE_PRESS_MS || act(actions.save);
  }
  if (target === $("comment") && key.match(/^Arrow(Up|Down)$/) && $("comments").firstChild) {
    event.preventDefault();
    return choose($("comments"), key === "ArrowDown" ? 1 : -1).click();
  }
  // A letter in the box for a number is still a command.
  if ((isTyping && !(target === $("points") && /^[a-z]$/.test(key))) || event.repeat) return;
  if (KEYS[key]) {
    event.preventDefault();
    act(actions[KEYS[key]]);
  } else if (current && !isBusy && /^[-+\d.,]$/.test(key)) {
    if (state.items.length && /\d/.test(key)) toggle((Number(key) + 9) % 10);
    else actions.adjust();
  }
}

function startDesk() {
  document.addEventListener("keydown", onKey);
  $("form").oninput = ({ target }) => (target === $("comment") ? showComments() : showScore());
  $("form").onsubmit = (event) => event.preventDefault();
  $("words").oninput = find;
  $("rubric").oninput = forgetEffect;
  $("rubric").onsubmit = (event) => event.preventDefault() ?? act(applyRubric);
  $("take").onclick = () => edit(state.newer);
  $("answer").onclick = ({ target }) => target.closest("a")?.setAttribute("target", "_blank");
  for (const button of document.querySelectorAll("[data-action]")) {
    button.onclick = () => button.blur() ?? act(actions[button.dataset.action]);
  }
  setInterval(() => {
    if (current && !dealing && Date.now() - activeAt < 600_000) post("deal", { held: heldKeys() }).then(learn, () => {});
    if (!current && state.others.length) act(advance);
  }, 30_000);
  addEventListener("pagehide", () => navigator.sendBeacon(`call/deal?${place}`, JSON.stringify({ page })));
  act(async () => {
    await flush();
    if (query.has("student")) queue = await fetchPiles({ student: query.get("student") });
    await advance();
  });
}

if (!$("who").readOnly) {
  $("who").value = localStorage.getItem("logitlab marker") ?? $("who").value;
  $("who").onchange = () => localStorage.setItem("logitlab marker", $("who").value);
}
addEventListener("beforeunload", (event) => {
  const hasDraft = current && $("comment").value.trim() !== (current.offer ?? current.marking).comment;
  if (hasDraft || (failure && kept("out").length)) event.preventDefault();
});
(async () => {
  for (;;) await pause(1000).then(() => kept("out").length && flush());
})();
if ($("desk")) {
  startDesk();
} else {
  document.querySelector("[data-open]")?.focus();
  flush();
}
