// Names and verdicts of attempts: in the list's rows, and above attempts that are side by side.

// Sets each attempt's `variant`: its examples and its repeat, where those differ between the
// attempts at its problem.
function labelVariants(attempts) {
  const byProblem = new Map();
  for (const each of attempts) {
    const [id] = data.problems[each.problem];
    if (!byProblem.has(id)) byProblem.set(id, []);
    byProblem.get(id).push(each);
  }
  for (const group of byProblem.values()) {
    const hasSets = new Set(group.map(each => each.examples).filter(Boolean)).size > 1;
    const hasRepeats = group.some(each => each.repeat > 1);
    for (const each of group) {
      const parts = [hasSets && each.examples, hasRepeats && `repeat ${each.repeat}`];
      each.variant = parts.filter(Boolean).join(", ");
    }
  }
}

function nameView(attempt, className) {
  const { name, title } = data.systems[attempt.system];
  const variant = attempt.variant && make("small", "faint", ` ${attempt.variant}`);
  return Object.assign(make("span", className, name, variant), { title });
}

function verdictViews({ outcome, predicted, answer, working }) {
  let text = outcome;
  if (outcome === "wrong") text += `: ${predicted}, not ${answer}`;
  if (outcome === "unscored" && predicted) text += `: ${predicted}`;
  return [make("span", tone(outcome), text), make("span", tone(working), working)];
}

// Returns an entry for each attempt. A click on one calls `goTo` with its place in `attempts`.
function overviewEntries(attempts, goTo) {
  return attempts.map((attempt, at) => {
    const entry = button(nameView(attempt, "who"), () => goTo(at));
    entry.append(...verdictViews(attempt));
    return make("li", "", entry);
  });
}
