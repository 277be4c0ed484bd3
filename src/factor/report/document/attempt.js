"use strict";
// Draws one attempt. Text from problems and replies only ever enters the page as text nodes.

const DEEPEST_INDENT = 12;
const DEEPEST_UNFOLDED = 60;
const TONES = {
  correct: "good", valid: "good", right: "good", "valid proof": "good",
  wrong: "bad", local: "bad", "local error": "bad", "ill-formed": "bad", miscalculated: "bad", miscopied: "bad",
  repeat: "faint", "no proof": "faint", "no false sum": "faint", unscored: "faint",
};
const CALL_VERDICTS = { right: "right", local: "local error", inherited: "inherited error" };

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

// Builds what a <details> holds when it is first opened.
function whenOpened(details, fill) {
  details.addEventListener("toggle", async () => details.append(await fill()), { once: true });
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

// A reply that loops shows its loop as one line.
function proofView(steps, start, firstError) {
  const views = [];
  for (let at = 0, end = 1; at < steps.length; at = end++) {
    const step = steps[at];
    const isAgain = other => other?.verdict === "repeat" && other.text[0] === step.text[0];
    while (step.verdict === "repeat" && isAgain(steps[end])) end++;
    const view = stepView(step, start + at + 1, start + at === firstError);
    if (end > at + 1) view.append(make("p", "note", `and so on, to step ${start + end}`));
    views.push(view);
    if (start + at === firstError && end < steps.length) views.push(make("p", "note carried", AFTER_A_SLIP));
  }
  return views;
}

function thinkingView({ text, summary, steps = [], start, firstError }) {
  return make("details", "thinking",
    make("summary", "note", "Thinking", summary && ": ", summary && make("span", tone(summary), summary)),
    ...proofView(steps, start, firstError),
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

function callLine(node) {
  const isLocal = node.verdict === "local";
  const verdict = CALL_VERDICTS[node.verdict];
  return [
    make("code", verdict ? "" : "faint", node.question, node.reply && ` ${node.sign} `,
      node.marked ? marked(node.marked) : isLocal ? make("mark", "", node.reply) : node.reply),
    verdict && make("span", `verdict ${tone(node.verdict)}`, verdict),
    node.blamed && make("strong", "blame", "to blame"),
    node.expected && make("span", "verdict faint", node.verdict === "inherited" ? "in truth " : "should be ",
      marked(node.markedExpected ?? ["", node.expected], "expected")),
    node.note && make("span", "verdict faint", node.note),
  ];
}

// Branches that hold an error begin unfolded.
function callView(node, calls, level) {
  const className = node.blamed ? "call blamed" : "call";
  if (!node.children.length && !node.steps && !node.calls) return make("div", className, ...callLine(node));
  const isBare = !node.children.length && !node.steps;
  const view = whenOpened(make("details", className, make("summary", "", ...callLine(node))), () =>
    make("div", level < DEEPEST_INDENT ? "calls" : "calls deep",
      ...exchangesView(node.calls ?? [], calls, isBare),
      ...proofView(node.steps ?? [], 0, null),
      ...node.children.map(child => callView(child, calls, level + 1))));
  view.open = !isBare && (!level || (node.holdsError && level < DEEPEST_UNFOLDED));
  return view;
}

function treeView(nodes, calls) {
  for (const node of nodes) node.children = [];
  for (const node of nodes) nodes[node.parent]?.children.push(node);
  for (const node of [...nodes].reverse()) {
    node.holdsError = node.verdict === "local" || node.blamed || node.children.some(child => child.holdsError);
  }
  return nodes.filter(node => node.parent === undefined).map(node => callView(node, calls, 0));
}

function truthView(details, attempt) {
  if (!("answer" in details)) {
    return make("p", "truth", make("span", "note", "The truth: "),
      make("code", "", `${details.problem} = ${attempt.answer}`));
  }
  return make("p", "truth english", details.problem, " ",
    make("span", "note", details.answer ? "The answer: " : "It has no label."), make("code", "", details.answer));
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
    truthView(details, attempt),
    ...(details.rejected ?? []).map(text => make("p", "note", `Rejected: ${text}`)),
    details.thinking && thinkingView(details.thinking),
    ...proofView(steps, details.start, details.firstError),
    ...treeView(details.nodes ?? [], pack.calls),
    details.nodes?.some(node => node.verdict === "inherited") && make("p", "note", INHERITED),
    details.more > 0 && make("p", "note", `${details.more.toLocaleString("en")} more are not shown here.`),
    reply,
    ...exchangesView(details.calls ?? [], pack.calls, !steps.length),
    make("p", "note", [...details.facts,
      `factor show ${system.run} ${attempt.number}`].join(" · ")),
    make("p", "note links", ...links));
}
