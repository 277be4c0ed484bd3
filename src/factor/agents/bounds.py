"""The most calls that an agent can make on one problem, whatever its model replies."""

from factor.records import Agent

FACTORED_CALLS = 40
LEAST_TO_MOST_CALLS = 100
CRITIQUE_ROUNDS = 2
EQUATION_CALLS = 300
CHECK_RETRIES = 2
EVIDENCE_TOKENS = 30_000


def most_votes(agent: Agent) -> int:
    return agent.max_votes or max(30, 10 * agent.votes)


def most_steps(operations: int) -> int:
    return 2 * operations + 2


def most_questions(agent: Agent, operations: int) -> int | None:
    """None for a strategy of the user's own."""
    return {
        "single": 1,
        "stepwise": most_steps(operations),
        # A split leaves less than it found, so there are no more splits than pieces.
        "controller": operations * (1 if agent.roles.get("split") == "parser" else 2),
        "factor:subquestions": agent.max_calls or FACTORED_CALLS,
        "factor:in-order": agent.max_calls or LEAST_TO_MOST_CALLS,
        "factor:critique": 1 + 2 * (agent.rounds or CRITIQUE_ROUNDS),
        "factor:equations": agent.max_calls or EQUATION_CALLS,
    }.get(agent.strategy)


def most_tries(agent: Agent) -> int:
    """At the whole problem, where a check of the user's own may send the answer back."""
    return 1 + max(agent.retries, CHECK_RETRIES) if agent.check else 1


def calls_for_a_question(agent: Agent) -> int:
    return most_tries(agent) * (agent.retries + 1) * (most_votes(agent) if agent.votes else 1)
