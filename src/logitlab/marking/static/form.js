// The mark that is being entered: its items, points and comment.

import { $, current, element, isTested, outOf, state, tell, toNumber, undoable } from "./page.js";

const round = (value) => Math.round(value * 1e6) / 1e6;
let ticked = new Set(), usesRubric = false;

export function followRubric() {
  usesRubric ||= !current.marking.is_marked && !$("points").value;
  showItems();
  tell("The rubric has changed. Your marks so far follow it.");
}

export function fill(marking) {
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

export function toggle(position) {
  const item = state.items[position];
  if (!item) return;
  if (!usesRubric) $("points").value = ""; // Ticking replaces a mark that was given as a number.
  usesRubric = true;
  if (!ticked.delete(item.id)) ticked.add(item.id);
  $("items").querySelectorAll("input")[position].checked = ticked.has(item.id);
  showScore();
}

export function scoreOf({ items, points }) {
  if (items === null) return points;
  const values = state.items.map((item) => item.points);
  const gains = values.reduce((total, value) => total + Math.max(value, 0), 0);
  const start = values.find(Boolean) < 0 && gains < outOf ? outOf : 0;
  const sum = state.items.reduce((total, item) => total + (items.includes(item.id) ? item.points : 0), start);
  return round(Math.min(Math.max(sum, 0), outOf) + points);
}

export function entered() {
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

export function showScore() {
  const marking = entered(), score = scoreOf(marking);
  const isEmpty = marking.items === null && !$("points").value.trim();
  const fits = score >= 0 && score <= outOf && Number.isFinite(marking.extra);
  $("points-label").textContent = marking.items ? "Adjustment" : "Points";
  $("score").textContent = isEmpty || Number.isNaN(score) ? "–" : score;
  $("unfit").textContent = fits ? "" : `The mark must be a number from 0 to ${outOf}.`;
  return fits && !(isEmpty && outOf > 0);
}

export function showComments() {
  const typed = $("comment").value;
  const words = typed.toLowerCase().split(/\s+/);
  const known = [...new Set([...undoable.map(({ group }) => group.marking.comment).reverse(), ...state.comments])];
  const matches = known.filter((text) => text && text !== typed && words.every((word) => text.toLowerCase().includes(word)));
  const use = (text) => () => ($("comment").value = text);
  $("comments").replaceChildren(...matches.slice(0, 6).map((text) => element("li", { title: text, onclick: use(text) }, text)));
}
