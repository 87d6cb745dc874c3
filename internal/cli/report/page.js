const search = document.querySelector("#search");
const boxes = [...document.querySelectorAll(".filters [type=checkbox]")];
const sessions = [...document.querySelectorAll(".session")].map((element) => ({
  element,
  text: element.querySelector("summary").textContent.toLowerCase(),
  rows: [...element.querySelectorAll("li")].map((row) => ({ row, text: row.textContent.toLowerCase() })),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kinds = boxes.filter((box) => box.checked).map((box) => box.value);
  for (const session of sessions) {
    for (const { row, text } of session.rows) {
      const wanted = row.dataset.kinds.split(" ").some((kind) => kinds.includes(kind));
      row.hidden = !wanted || !words.every((word) => text.includes(word) || session.text.includes(word));
    }
    session.element.hidden = session.rows.every(({ row }) => row.hidden);
    if (words.length > 0) session.element.open = true;
  }
  document.querySelector("#nothing").hidden = sessions.some(({ element }) => !element.hidden);
}

document.querySelector(".filters").addEventListener("input", filter);
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".rule")) return;
  search.value = target.textContent;
  filter();
  search.focus();
});
document.querySelector("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = dark ? "light" : "dark";
});
