// Editing the rubric. A change is applied only once its effect has been shown.

import { flush, post } from "./outbox.js";
import { $, counted, element, isTested, newId, outOf, state, toNumber } from "./page.js";
import { act, learn } from "./queue.js";

let editedVersion = "", preview = "";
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
  preview = "";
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
    const reply = await post("rubric", { items, version: editedVersion, preview });
    if (reply.saved) {
      $("editor").close();
      return learn(reply);
    }
    const lines = reply.moves.map(({ move, count, students }) => `${counted(count, "student")}: ${move}. ${students.join(", ")}`);
    if (!lines.length) lines.push("No score changes.");
    if (reply.marked_before) lines.push(`Marked before the new item, and not ticked for it: ${reply.marked_before}. Search finds them again.`);
    const gains = Number(items.reduce((total, item) => total + Math.max(item.points, 0), 0).toFixed(6));
    if (gains && gains !== outOf) lines.push(`The items that earn points add up to ${gains}, and the answer is out of ${outOf}.`);
    if (preview) lines.unshift("Marks have changed meanwhile. The effect is now:");
    $("effect").replaceChildren(element("div", { className: "card" }, ...lines.map((line) => element("p", {}, line))));
    $("apply").textContent = "Apply to everyone";
    preview = reply.preview;
  } catch (error) {
    $("effect").replaceChildren(element("p", { className: "card alert" }, error.message));
  }
}

export function rubric() {
  if (isTested) return;
  $("rubric").oninput = forgetEffect;
  $("rubric").onsubmit = (event) => event.preventDefault() ?? act(applyRubric);
  $("take").onclick = () => edit(state.newer);
  edit(state.items);
  $("newer").hidden = !state.newer;
  $("editor").showModal();
}
