// Each session brings its rows as escaped markup, and only a few become elements at a time:
// thousands of them would take seconds to lay out.
const ROWS_AT_A_TIME = 25;
const SESSIONS_AT_A_TIME = 10;
const SESSIONS_UNFOLDED = 3;

const byId = (id) => document.getElementById(id);
const form = byId("filters");
const { search, kind, project } = form.elements;
const { format } = new Intl.NumberFormat("en");
const count = (n, noun) => `${format(n)} ${noun}${n === 1 ? "" : "s"}`;

// These are all that the page's writer escapes.
const ESCAPES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };

function takeRow(markup) {
  const text = markup.replace(/<[^>]*>/g, "").replace(/&[^;]+;/g, (entity) => ESCAPES[entity]);
  return { markup, text: text.toLowerCase(), kinds: /data-kinds="([^"]*)"/.exec(markup)[1] };
}

function takeSession(element) {
  const source = element.querySelector("script");
  source.remove();
  const rows = source.textContent.split(/(?=<li )/).map(takeRow);
  const list = element.querySelector(".rows");
  const session = { element, list, rows, earlier: element.querySelector(".earlier"), matches: [], shown: 0 };
  session.earlier.addEventListener("click", () => {
    showEarlierRows(session);
    if (session.earlier.hidden) list.focus();
  });
  element.querySelector("summary").addEventListener("click", () => {
    if (session.shown === 0) showEarlierRows(session);
  });
  return session;
}

function showEarlierRows(session) {
  const end = session.matches.length - session.shown;
  const start = Math.max(0, end - ROWS_AT_A_TIME);
  const markup = session.matches.slice(start, end).map((row) => row.markup);
  session.list.insertAdjacentHTML("afterbegin", markup.join(""));
  session.shown += end - start;
  session.earlier.hidden = start === 0;
  session.earlier.textContent = `Show earlier rows (${format(start)} more)`;
}

const sessions = [...byId("journal").content.children].map(takeSession);
const rowCount = sessions.reduce((sum, session) => sum + session.rows.length, 0);
let waiting = []; // the sessions that match, and are not on the page yet

function showMoreSessions() {
  const next = waiting.splice(0, SESSIONS_AT_A_TIME);
  for (const session of next) {
    session.shown = 0;
    session.list.replaceChildren();
    session.element.open = false;
    session.element.querySelector(".matches").textContent = `${format(session.matches.length)} found`;
    byId("sessions").append(session.element);
  }
  byId("older").hidden = waiting.length === 0;
  byId("older").textContent = `Show older sessions (${format(waiting.length)} more)`;
  return next;
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const picksRows = words.length > 0 || kind.value !== "all";
  const isOfKind = (row) => kind.value === "all" || row.kinds.includes(kind.value);
  const isWanted = (row) => isOfKind(row) && words.every((word) => row.text.includes(word));
  byId("sessions").replaceChildren();
  byId("sessions").classList.toggle("picking", picksRows);
  for (const session of sessions) {
    const inProject = project.value === "" || project.value === session.element.dataset.project;
    session.matches = inProject ? session.rows.filter(isWanted) : [];
  }
  waiting = sessions.filter((session) => session.matches.length > 0);
  showCount(picksRows || project.value !== "");
  unfoldFirst(showMoreSessions(), picksRows ? SESSIONS_AT_A_TIME : SESSIONS_UNFOLDED);
}

function unfoldFirst(shown, limit) {
  let rows = 0;
  for (const session of shown.slice(0, limit)) {
    if (rows >= ROWS_AT_A_TIME) return;
    showEarlierRows(session);
    session.element.open = true;
    rows += session.shown;
  }
}

function showCount(isFiltered) {
  const found = waiting.reduce((sum, session) => sum + session.matches.length, 0);
  const all = count(rowCount, "row");
  byId("count").textContent = isFiltered ? `Found ${format(found)} of ${all}` : all;
  byId("clear").hidden = !isFiltered;
}

// The filters are kept in the browser's history, so that Back and a reload show what they showed.
const NO_FILTERS = { search: "", kind: "all", project: "" };

function restoreFilters() {
  const filters = history.state ?? NO_FILTERS;
  search.value = filters.search;
  kind.value = filters.kind;
  project.value = filters.project;
  if (project.selectedIndex < 0) project.value = ""; // the file was written again since
  applyFilters();
}

function goTo(filters) {
  history.pushState({ ...NO_FILTERS, ...filters }, "");
  restoreFilters();
  byId("timelines").scrollIntoView();
  search.focus({ preventScroll: true });
}

async function copy(button) {
  const code = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(code); // for the keyboard, should the browser refuse
  await navigator.clipboard.writeText(code.textContent);
  button.ariaLabel = "Copied";
  button.addEventListener("blur", () => (button.ariaLabel = "Copy"), { once: true });
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = isDark ? "light" : "dark";
}

form.addEventListener("input", () => {
  const isPastTheTop = byId("timelines").getBoundingClientRect().top < 0;
  applyFilters();
  if (isPastTheTop) byId("timelines").scrollIntoView();
  history.replaceState({ search: search.value, kind: kind.value, project: project.value }, "");
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => goTo({}));
byId("theme").addEventListener("click", switchTheme);
byId("older").addEventListener("click", () => showMoreSessions()[0].element.querySelector("summary").focus());
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches(".term")) goTo({ search: button.textContent });
  if (button?.matches(".total")) goTo({ kind: button.value });
  if (button?.matches(".copy")) copy(button);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("popstate", restoreFilters);
restoreFilters();
