// Finding answers by their words, comments, students or markers.

import { flush, insist } from "./outbox.js";
import { $, choose, element } from "./page.js";
import { act, fetchGroups, interrupt } from "./queue.js";

let finding = null;
function find() {
  const text = $("words").value;
  finding = flush().then(() => insist("find", { text })).then(({ found, count }) => {
    if (text !== $("words").value) return;
    $("matches").textContent = `${count} found${count > found.length ? `; the first ${found.length} are listed` : ""}`;
    $("found").replaceChildren(...found.map(({ sheet_ids, status, text: words }) => {
      const onclick = () => act(async () => {
        $("search").close();
        interrupt(await fetchGroups({ sheet_ids }));
      });
      return element("li", { onclick }, element("b", {}, status + (sheet_ids.length > 1 ? ` ×${sheet_ids.length}` : "")), words);
    }));
    choose($("found"), 1);
  });
}

export function search() {
  $("search").showModal();
  $("words").oninput = find;
  $("words").select();
  find();
}

export async function onSearchKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step || event.key === "Escape" || event.key === "Enter") event.preventDefault();
  if (step) choose($("found"), step);
  if (event.key === "Escape") $("search").close();
  if (event.key === "Enter") await finding, $("found").querySelector(".chosen")?.click();
}
