// Draws an attempt's tree of calls. Its rows are siblings in the page, and only look nested,
// because a browser cannot lay out elements that are nested a thousand deep.

const DEEPEST_INDENT = 8;
const CALL_VERDICTS = { right: "right", local: "local error", inherited: "inherited error" };

function callLine(node) {
  const isLocal = node.verdict === "local";
  const verdict = CALL_VERDICTS[node.verdict];
  const plain = isLocal && node.reply ? make("mark", "", node.reply) : node.reply;
  const reply = node.marked ? marked(node.marked) : plain;
  return [
    node.level > DEEPEST_INDENT && make("span", "level faint", `level ${node.level}`),
    make("code", verdict ? "" : "faint", node.question, node.reply && ` ${node.sign} `, reply),
    verdict && make("span", `verdict ${tone(node.verdict)}`, verdict),
    node.blamed && make("strong", "blame", "to blame"),
    node.expected && make("span", "verdict faint",
      node.verdict === "inherited" ? "in truth " : "should be ",
      marked(node.markedExpected ?? ["", node.expected], "expected")),
    node.note && make("span", "verdict faint", node.note),
  ];
}

const hasBranches = node => node.children.length > 0 || Boolean(node.steps);

// Returns the row of one call. `onToggle` is called when the user folds or unfolds the row.
function callView(node, calls, onToggle) {
  const canOpen = hasBranches(node) || node.calls;
  const view = canOpen
    ? make("details", "call", make("summary", "", ...callLine(node)))
    : make("div", "call", ...callLine(node));
  view.classList.toggle("blamed", Boolean(node.blamed));
  view.classList.toggle("first-error", Boolean(node.isFirstError));
  view.style.setProperty("--level", Math.min(node.level, DEEPEST_INDENT));
  const fill = () => {
    if (view.childElementCount > 1) return;
    view.append(make("div", "inside",
      ...proofView(node),
      ...exchangesView(node.calls ?? [], calls, !hasBranches(node))));
  };
  if (node.isOpen) fill();
  view.addEventListener("toggle", () => {
    if (view.open) fill();
    if (view.open === node.isOpen) return;
    node.isOpen = view.open;
    onToggle();
  });
  return view;
}

// Returns copies of the nodes in the order of their rows, each linked to its parent and children.
function inRowOrder(nodes) {
  const byId = new Map(nodes.map(node => [node.id, { ...node, children: [] }]));
  const roots = [];
  for (const node of byId.values()) {
    node.parent = byId.get(node.parent);
    (node.parent?.children ?? roots).push(node);
  }
  const rows = [];
  for (const pending = roots.reverse(); pending.length;) {
    const node = pending.pop();
    node.level = node.parent ? node.parent.level + 1 : 0;
    rows.push(node);
    for (const child of [...node.children].reverse()) pending.push(child);
  }
  return rows;
}

// Returns the rows that are inside no folded branch.
function unfoldedRows(rows) {
  const shown = new Set();
  for (const node of rows) {
    if (!node.parent || (node.parent.isOpen && shown.has(node.parent))) shown.add(node);
  }
  return [...shown];
}

// Unfolds the branches that hold an error, and skips long runs of rows on the way to the first.
function foldToErrors(rows) {
  const withErrors = new Set();
  for (const node of [...rows].reverse()) {
    const isWrong = node.verdict === "local" || node.blamed || node.isFirstError;
    if (isWrong || withErrors.has(node)) withErrors.add(node).add(node.parent);
    node.isOpen = hasBranches(node) && (!node.parent || withErrors.has(node));
    node.isSkipped = false;
  }
  const shown = unfoldedRows(rows);
  const errors = shown.flatMap((node, at) => (node.blamed || node.isFirstError ? [at] : []));
  for (const [from, to] of runsToSkip(errors)) {
    for (const node of shown.slice(from, to)) node.isSkipped = true;
  }
}

function treeView(nodes, calls) {
  const rows = inRowOrder(nodes);
  const tree = make("div", "tree");

  // Rows that stay are not moved, so that they keep the keyboard's focus.
  function redraw() {
    const views = [];
    let skipped;
    const runs = new Map();
    for (const node of unfoldedRows(rows)) {
      if (!node.isSkipped) {
        skipped = undefined;
        node.view ??= callView(node, calls, redraw);
        node.view.open = node.isOpen;
        views.push(node.view);
      } else if (skipped) {
        skipped.push(node);
      } else {
        runs.set(views.push(null) - 1, (skipped = [node]));
      }
    }
    for (const [at, run] of runs) {
      views[at] = skipButton(run.length, "calls", () => {
        for (const node of run) node.isSkipped = false;
        redraw();
        return run[0].view;
      });
    }
    const wanted = new Set(views);
    for (const view of [...tree.children]) if (!wanted.has(view)) view.remove();
    let next = tree.firstChild;
    for (const view of views) {
      if (view === next) next = next.nextSibling;
      else tree.insertBefore(view, next);
    }
  }

  const unfoldAll = button("Unfold the whole tree", () => {
    for (const node of rows) {
      node.isOpen ||= hasBranches(node);
      node.isSkipped = false;
    }
    redraw();
  });
  const foldAgain = button("Fold it again", () => {
    foldToErrors(rows);
    redraw();
  });
  foldToErrors(rows);
  redraw();
  const isFlat = !rows.some(node => node.parent && hasBranches(node));
  const hasSkips = rows.some(node => node.isSkipped);
  return [(!isFlat || hasSkips) && make("p", "note links", unfoldAll, foldAgain), tree];
}
