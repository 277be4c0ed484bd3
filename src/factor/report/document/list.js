// The list of attempts. Its filters, and the attempts that are open, live in the address.

const PAGE = 50;
const MOST_PAGES = 20; // that are drawn at once, to show all that are open
const SHORTEST_ID = 4; // characters of a problem's id that a search must give
const FILTERS = ["system", "depth", "outcome", "working", "search", "problem"];
const ERRORS = ["ill-formed", "miscalculated", "miscopied", "local error"];

const attempts = data.attempts.map((row, at) => {
  const [system, number, depth, problem, answer, predicted, outcome, working, ...rest] = row;
  const [id, examples, repeat] = rest;
  return {
    at, id, system, number, depth, problem, answer, predicted, outcome, working, examples, repeat,
  };
});
labelVariants(attempts);
const ids = new Set(attempts.map(each => each.id));
const [form, list, count, earlier, more, clear, missing, overview] =
  ["filters", "list", "count", "earlier", "more", "clear", "missing", "overview"]
    .map(id => document.getElementById(id));
let chosen = [];
let [first, end] = [0, 0]; // of those that are drawn
let searched; // each problem's whole text, once there has been a search
let turn = 0;
let isTyping = false;

const squeezed = text => text.replace(/\s/g, "").toLowerCase();
const counted = value => value.toLocaleString("en");
const state = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const openIn = wanted => (wanted.get("open") ?? "").split(",").filter(Boolean);
const address = entries =>
  `#${String(new URLSearchParams([...entries].filter(([, value]) => value !== ""))) || "attempts"}`;

function attemptView(attempt, isOpen) {
  const [id, text] = data.problems[attempt.problem];
  const summary = make("summary", "",
    make("span", "faint", `#${attempt.number}`),
    nameView(attempt, "name"),
    make("code", "", text),
    ...verdictViews(attempt));
  const links = () => [
    link("Link to this attempt", address([["open", attempt.id]])),
    !state().get("problem") && link("All agents on this problem", address([["problem", id]])),
  ];
  const view = whenOpened(make("details", "attempt", summary), () => bodyView(attempt, links()));
  view.open = isOpen;
  view.dataset.id = attempt.id;
  summary.addEventListener("click", async () => {
    rememberOpen(attempt, !view.open);
    if (view.open) return;
    await view.filled;
    requestAnimationFrame(() => scrollToError(view));
  });
  return view;
}

function link(text, href) {
  return Object.assign(make("a", "", text), { href });
}

function rememberOpen(attempt, isOpen) {
  const wanted = state();
  if (wanted.get("problem")) return; // side by side, all are open
  const open = openIn(wanted).filter(id => id !== attempt.id);
  wanted.set("open", isOpen ? [...open, attempt.id] : open);
  history.pushState(null, "", address(wanted));
  history.scrollRestoration = "manual";
  isTyping = false;
}

function workingKinds(attempt) {
  const hasError = ERRORS.includes(attempt.working);
  const isLucky = hasError && attempt.outcome === "correct" && attempt.working !== "local error";
  return [attempt.working, hasError && "any error", isLucky && "right for the wrong reason"].filter(Boolean);
}

function draw(from, to) {
  const wanted = state();
  const open = new Set(openIn(wanted));
  const views = chosen.slice(from, to).map(each => attemptView(each, open.has(each.id) || wanted.has("problem")));
  [first, end] = [Math.min(first, from), Math.max(end, from + views.length)];
  earlier.hidden = first === 0;
  more.hidden = end === chosen.length;
  return views;
}

// Returns the systems that the address asks for. A system's name depends on what else the report
// holds, so its key decides. An address with no known key may give a name, or only an agent.
function systemsIn(wanted) {
  const name = wanted.get("system");
  if (!name) return data.systems;
  const tests = [
    each => each.key === wanted.get("key"),
    each => each.name === name,
    each => each.agent === name,
  ];
  return tests.map(test => data.systems.filter(test)).find(found => found.length) ?? [];
}

function matchesId(problem, search) {
  const start = search.replace(/^(#|id:?)/, "");
  return start.length >= SHORTEST_ID && data.problems[problem][0].toLowerCase().startsWith(start);
}

// Scrolls to the attempt at this place among those chosen, and draws it first if need be.
async function goTo(place) {
  if (place >= end) list.append(...draw(end, place + 1));
  if (place < first) list.prepend(...draw(0, first));
  const view = list.children[place - first];
  await Promise.all([...list.children].map(each => each.filled)); // they grow as they are filled
  view.scrollIntoView();
  view.firstChild.focus({ preventScroll: true });
}

async function showState(shouldScroll) {
  const [wanted, ownTurn] = [state(), ++turn];
  const [, depth, outcome, working, typed, problem] = FILTERS.map(name => wanted.get(name) ?? "");
  const systems = new Set(systemsIn(wanted));
  if (wanted.get("system") && systems.size === 1) wanted.set("system", [...systems][0].name);
  for (const name of FILTERS) {
    const [field, value] = [form.elements[name], wanted.get(name) ?? ""];
    // A link may name what this report lacks. The menu must say so, and not "all".
    if (field.options && ![...field.options].some(each => each.value === value)) field.append(new Option(inert(value), value));
    if (field.value !== value) field.value = value;
  }
  form.elements.problem.checked = Boolean(problem);
  form.elements.problem.parentElement.hidden = !problem;
  const search = squeezed(typed);
  if (search) searched ??= (await unpack(document.getElementById("texts"))).map(squeezed);
  if (ownTurn !== turn) return;
  const found = search &&
    searched.map((text, at) => text.includes(search) || matchesId(at, search));
  chosen = attempts.filter(each =>
    systems.has(data.systems[each.system]) &&
    (!depth || depth === String(each.depth)) &&
    (!outcome || outcome === each.outcome) &&
    (!working || workingKinds(each).includes(working)) &&
    (!problem || problem === data.problems[each.problem][0]) &&
    (!search || search === `#${each.number}` || found[each.problem]));
  count.textContent = `${counted(chosen.length)} of ${counted(attempts.length)} attempts${problem && ", side by side"}`;
  clear.disabled = !FILTERS.some(name => wanted.get(name));
  const open = openIn(wanted);
  const places = open.map(id => chosen.findIndex(each => each.id === id));
  missing.hidden = !places.includes(-1);
  missing.textContent = open.every(id => ids.has(id))
    ? "The filters hide an attempt that this link names."
    : "This link names an attempt that is not in this report.";
  const pages = places.filter(place => place >= 0).map(place => Math.floor(place / PAGE));
  const last = pages.at(-1) ?? 0;
  const near = pages.filter(page => Math.abs(page - last) <= MOST_PAGES / 2);
  first = end = Math.min(last, ...near) * PAGE;
  overview.hidden = !problem;
  overview.replaceChildren(...overviewEntries(problem ? chosen : [], goTo));
  list.className = problem ? "beside" : "";
  list.replaceChildren(...draw(first, (Math.max(last, ...near) + 1) * PAGE));
  if (shouldScroll) scrollToState();
}

const fitsUnderFilters = () =>
  overview.getBoundingClientRect().bottom - form.getBoundingClientRect().top <= innerHeight;

async function scrollToState() {
  if (!state().size) return;
  const last = missing.hidden && !state().get("problem") && openIn(state()).at(-1);
  const view = [...list.children].find(each => each.dataset.id === last);
  (view ?? (overview.hidden || fitsUnderFilters() ? form : count)).scrollIntoView();
  (view?.firstChild ?? form.parentElement).focus({ preventScroll: true });
  if (!view) return;
  await view.filled;
  view.scrollIntoView(); // the attempts above it may have grown
  scrollToError(view);
}

// The button may go, so the keyboard's focus moves on to the first that is new.
function extend(from, place) {
  const views = draw(from, from + PAGE);
  list[place](...views);
  views[0].firstChild.focus();
}

function filter(entries, replaces) {
  const wanted = new URLSearchParams(entries);
  wanted.set("key", data.systems.find(each => each.name === wanted.get("system"))?.key ?? "");
  history[replaces ? "replaceState" : "pushState"](null, "", address(wanted));
  showState(false);
}

function offer(name, values, label = String) {
  const options = [...new Set(values)].map(value => new Option(inert(label(value)), value));
  form.elements[name].append(new Option("all", ""), ...options);
}

const titles = new Map(data.systems.map(each => [each.name, each.title]));
offer("system", titles.keys(), name => titles.get(name));
const depths = [...new Set(attempts.map(each => each.depth))].filter(each => each !== "");
offer("depth", depths.sort((a, b) => String(a).localeCompare(b, "en", { numeric: true })));
const depthLabel = form.elements.depth.parentElement;
if (!depths.length) depthLabel.style.display = "none";
else if (depths.some(each => typeof each === "string")) depthLabel.firstChild.textContent = "Group ";
offer("outcome", [...new Set(attempts.map(each => each.outcome))].sort());
const unlike = new Map(attempts.map(each => [each.outcome + each.working, each]));
offer("working", [...unlike.values()].flatMap(workingKinds).sort());

form.addEventListener("input", ({ target }) => {
  filter(new FormData(form), isTyping && target.name === "search"); // Back undoes a word, not a letter
  isTyping = target.name === "search";
});
form.addEventListener("submit", event => event.preventDefault());
clear.addEventListener("click", () => {
  isTyping = false;
  filter([]);
});
more.addEventListener("click", () => extend(end, "append"));
earlier.addEventListener("click", () => extend(first - PAGE, "prepend"));
addEventListener("hashchange", () => {
  isTyping = false;
  showState(true);
});
// A section's link must not take the place of the filters in the address.
for (const each of document.querySelectorAll("nav a")) {
  each.addEventListener("click", event => {
    if (!state().size) return;
    event.preventDefault();
    document.querySelector(each.hash).scrollIntoView();
    document.querySelector(each.hash).focus({ preventScroll: true });
  });
}
for (const each of document.querySelectorAll("[data-image]")) {
  each.href = "#"; // the picture's own address takes long to parse, so that waits for a click
  each.addEventListener("click", () => (each.href = each.closest("figure").querySelector("img").src));
}
// After a reload the list has another length, so the old offset would show something else.
if (state().size) history.scrollRestoration = "manual";
showState(true);
addEventListener("load", scrollToState); // the plots have taken their space
