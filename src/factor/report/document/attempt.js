"use strict";
// Draws one attempt. Text from problems and replies only ever enters the page as text nodes.

const ROWS_BEFORE = 3; // that stay in view above an error
const ROWS_AFTER = 2; // that stay in view from the top, and from an error on
const FEWEST_SKIPPED = 8;
const TONES = {
  correct: "good", valid: "good", right: "good", "valid proof": "good",
  wrong: "bad", local: "bad", "local error": "bad", "ill-formed": "bad", miscalculated: "bad", miscopied: "bad",
  repeat: "faint", "no proof": "faint", "no false sum": "faint", unscored: "faint",
};

const AFTER_A_SLIP = "From here on, each step is held to the model's own earlier values. " +
  "So a valid step may be untrue, and a correction carries on from the slip above.";
const INHERITED = "An inherited error is a call that did its own part rightly, with a wrong value from another call.";

const data = JSON.parse(document.getElementById("data").textContent);
const packs = document.querySelectorAll(".pack");
const unpacked = new Map();

// Control characters, and marks that reorder the text round them, are shown as escapes.
const UNPRINTABLE = /(?![\t\n\r])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const escaped = letter => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
const inert = child => (typeof child === "string" ? child.replace(UNPRINTABLE, escaped) : child);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(child => child || child === 0).map(inert));
  return element;
}

const tone = word => TONES[word] ?? "warn";
const marked = (pieces, className) =>
  make("code", className, ...pieces.map((text, at) => (at % 2 ? make("mark", "", text) : text)));

function unpack(element) {
  if (!unpacked.has(element)) {
    const bytes = Uint8Array.from(atob(element.textContent), letter => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(element, new Response(stream).json());
  }
  return unpacked.get(element);
}

// Builds what a <details> holds when it is first opened. Its promise `filled` is then resolved.
function whenOpened(details, fill) {
  const opened = new Promise(done => details.addEventListener("toggle", done, { once: true }));
  details.filled = opened.then(async () => details.append(await fill()));
  return details;
}

function stepView(step, number, isFirstError) {
  return make("div", isFirstError ? "step first" : "step",
    make("span", "", number),
    make("span", `verdict ${tone(step.verdict)}`, step.label ?? step.verdict),
    marked(step.text),
    step.expected && make("span", "label", "should be"),
    step.expected && marked(step.expected, "expected"),
    step.note && step.verdict !== "repeat" && make("p", "note", step.note));
}

function button(label, onClick) {
  const view = Object.assign(make("button", "plain", label), { type: "button" });
  view.addEventListener("click", onClick);
  return view;
}

// Returns the [from, to) ranges of rows to hide, so that the rows at `errors` are near the top.
function runsToSkip(errors) {
  const runs = [];
  let from = ROWS_AFTER;
  for (const error of errors) {
    if (error - ROWS_BEFORE - from >= FEWEST_SKIPPED) runs.push([from, error - ROWS_BEFORE]);
    from = error + ROWS_AFTER;
  }
  return runs;
}

// Returns a button that stands for hidden rows. `show` draws them, and returns the first.
function skipButton(count, noun, show) {
  const view = button(`Show the ${count.toLocaleString("en")} ${noun} in between`, () => {
    const row = show();
    const target = row.querySelector(":scope > summary") ?? Object.assign(row, { tabIndex: -1 });
    target.focus({ preventScroll: true });
  });
  view.classList.add("skip");
  return view;
}

// Returns the rows of steps `from` to `to`. A reply that loops shows its loop as one row.
function stepViews({ steps, start, firstError }, from, to) {
  const views = [];
  for (let at = from, end = from + 1; at < to; at = end++) {
    const step = steps[at];
    const isAgain = other => other.verdict === "repeat" && other.text[0] === step.text[0];
    while (step.verdict === "repeat" && end < to && isAgain(steps[end])) end++;
    const view = stepView(step, start + at + 1, start + at === firstError);
    if (end > at + 1) view.append(make("p", "note", `and so on, to step ${start + end}`));
    views.push(view);
    if (start + at === firstError && end < to) views.push(make("p", "note carried", AFTER_A_SLIP));
  }
  return views;
}

// Returns the rows of a proof. A long run of steps before the first error begins hidden.
function proofView(proof) {
  if (!proof.steps) return [];
  const count = proof.steps.length;
  const errors = Number.isInteger(proof.firstError) ? [proof.firstError - proof.start] : [];
  const [run] = runsToSkip(errors);
  if (!run) return stepViews(proof, 0, count);
  const [from, to] = run;
  const skip = skipButton(to - from, "steps", () => {
    const views = stepViews(proof, from, to);
    skip.replaceWith(...views);
    return views[0];
  });
  return [...stepViews(proof, 0, from), skip, ...stepViews(proof, to, count)];
}

function thinkingView(thinking) {
  const { text, summary } = thinking;
  return make("details", "thinking",
    make("summary", "note", "Thinking", summary && ": ", summary && make("span", tone(summary), summary)),
    ...proofView(thinking),
    make("pre", "", text));
}

// The reply as it came, with each step's verdict on the very characters that it was read from.
function replyView(text, marks) {
  const letters = Array.from(text);
  const view = make("pre", "reply");
  let done = 0;
  for (const [start, end, verdict] of marks) {
    const span = make("span", `span ${tone(verdict)}`, letters.slice(start, end).join(""));
    span.title = verdict;
    view.append(inert(letters.slice(done, start).join("")), span);
    done = end;
  }
  view.append(inert(letters.slice(done).join("")));
  return view;
}

function turnsView(turns, className) {
  return turns.map(([role, text]) => {
    const turn = make("span", className, text);
    if (role) turn.dataset.role = role;
    return turn;
  });
}

async function exchangeView(call, marks) {
  const opening = (await unpack(document.getElementById("openings")))[call.opening];
  const prompt = make("pre", "prompt", ...turnsView(opening, "faint"), ...turnsView(call.question, ""));
  requestAnimationFrame(() => (prompt.scrollTop = prompt.scrollHeight)); // the question comes last
  return make("div", "exchange",
    make("p", "note", "Sent"),
    call.caveat && make("p", "note warn", call.caveat),
    prompt,
    call.thinking && make("p", "note", "Thinking"),
    call.thinking && make("pre", "faint", call.thinking),
    make("p", "note", call.finish === "stop" ? "Received" : `Received, and ended by: ${call.finish}`),
    replyView(call.reply, marks));
}

// `made` holds, for each vote, retry or step, the place of its call and the marks in its reply.
function exchangesView(made, calls, isOpen) {
  return made.map(([place, marks], at) => {
    const title = made.length > 1 ? `Call ${at + 1} of ${made.length}: the prompt and the reply` : "The prompt and the reply";
    const view = whenOpened(make("details", "sent", make("summary", "note", title)), () => exchangeView(calls[place], marks));
    view.open = isOpen && made.length === 1;
    return view;
  });
}

function foldedView(title, text, isOpen) {
  const view = make("details", "", make("summary", "note", title), make("p", "text", text));
  view.open = isOpen;
  return view;
}

// A long problem comes with a `brief` form, which is shown first. Its whole text begins folded.
function problemViews(details, attempt) {
  const { brief, needed, problem, answer } = details;
  const truth = answer === undefined
    ? make("p", "truth", make("span", "note", "The truth: "),
      make("code", "", `${brief ?? problem} = ${attempt.answer}`))
    : make("p", "truth text", brief ? make("strong", "", brief) : problem, " ",
      make("span", "note", answer ? "The answer: " : "It has no label."), make("code", "", answer));
  return [
    truth,
    needed && foldedView(needed.title, needed.text, needed.isOpen),
    brief && foldedView("The whole problem", problem, false),
  ];
}

// Scrolls no further than it takes to show the call to blame, or else the first wrong step.
function scrollToError(attemptView) {
  const call = attemptView.querySelector(".blamed") ?? attemptView.querySelector(".first-error");
  const step = call?.querySelector(".step.first") ??
    attemptView.querySelector(".body > .step.first");
  step?.scrollIntoView({ block: "nearest" });
  (call?.querySelector("summary") ?? call)?.scrollIntoView({ block: "nearest" });
}

async function bodyView(attempt, links) {
  const pack = await unpack(packs[Math.floor(attempt.at / data.pack)]);
  const details = pack.attempts[attempt.at % data.pack];
  const system = data.systems[attempt.system];
  const steps = details.steps ?? [];
  const reply = details.reply !== undefined &&
    make("details", "", make("summary", "note", "The reply as it came"), replyView(details.reply, details.marks));
  if (reply) reply.open = !steps.length;
  return make("div", "body",
    ...problemViews(details, attempt),
    ...(details.rejected ?? []).map(text => make("p", "note", `Rejected: ${text}`)),
    details.thinking && thinkingView(details.thinking),
    ...proofView(details),
    ...(details.nodes ? treeView(details.nodes, pack.calls) : []),
    details.nodes?.some(node => node.verdict === "inherited") && make("p", "note", INHERITED),
    details.more > 0 && make("p", "note", `${details.more.toLocaleString("en")} more are not shown here.`),
    reply,
    ...exchangesView(details.calls ?? [], pack.calls, !steps.length),
    make("p", "note", [...details.facts,
      `factor show ${system.run} ${attempt.number}`].join(" · ")),
    make("p", "note links", ...links));
}
