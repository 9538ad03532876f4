// The marking screen's keys, and its start.

import { entered, fill, showComments, showScore, toggle } from "./form.js";
import { flush, isFailing, kept, showsNames } from "./outbox.js";
import { $, choose, current, pause, place, query, state, undoable } from "./page.js";
import { act, back, commit, fetchGroups, interrupt, isBusy, isJustShown, names, noteKey, skip, startQueue, undo } from "./queue.js";
import { rubric } from "./rubric.js";
import { onSearchKey, search } from "./search.js";

const actions = {
  save() {
    if (!current) return location.assign($("onward").href);
    if (!showScore()) return $("points").focus();
    if ($("flag").hidden) return commit(entered());
    return commit({ ...entered(), is_marked: false, flag: $("flag").value.trim() || "Please look at this one." });
  },
  ditto() {
    const before = undoable.at(-1)?.group.marking;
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
    if (current) interrupt(await fetchGroups({ sheet_ids: Object.keys(current.seen), apart: true }));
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
    frame.src = `notebook?${place}&sheet_id=${Object.keys(current.seen)[0]}${showsNames ? "&names=1" : ""}`;
    $("whole").showModal();
  },
  home: () => location.assign("./"),
  back, names, rubric, search, skip, undo,
};

const KEYS = { s: "skip", ArrowRight: "skip", u: "undo", ArrowLeft: "back", c: "comment", a: "adjust", f: "flag" };
Object.assign(KEYS, { d: "ditto", x: "split", "/": "search", w: "notebook", n: "names", r: "rubric", h: "home" });

function onKey(event) {
  const { key, target } = event;
  noteKey(key);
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
    return event.repeat || isJustShown() || act(actions.save);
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

function startQuestion() {
  document.addEventListener("keydown", onKey);
  $("form").oninput = ({ target }) => (target === $("comment") ? showComments() : showScore());
  $("form").onsubmit = (event) => event.preventDefault();
  $("answer").onclick = ({ target }) => target.closest("a")?.setAttribute("target", "_blank");
  for (const button of document.querySelectorAll("[data-action]")) {
    button.onclick = () => button.blur() ?? act(actions[button.dataset.action]);
  }
  startQueue();
}

if (!$("who").readOnly) {
  $("who").value = localStorage.getItem("logitlab marker") ?? $("who").value;
  $("who").onchange = () => localStorage.setItem("logitlab marker", $("who").value);
}
addEventListener("beforeunload", (event) => {
  const hasDraft = current && $("comment").value.trim() !== (current.offer ?? current.marking).comment;
  if (hasDraft || isFailing()) event.preventDefault();
});
(async () => {
  for (;;) await pause(1000).then(() => kept("out").length && flush());
})();
if ($("panes")) {
  startQuestion();
} else {
  document.querySelector("[data-open]")?.focus();
  flush();
}
