"""Computes the most calls that an agent can make on one problem, whatever its model replies."""

from factor.records import Agent

FACTORED_CALLS = 40
LEAST_TO_MOST_CALLS = 100
CRITIQUE_ROUNDS = 2
EQUATION_CALLS = 300
CHECK_RETRIES = 2
EVIDENCE_TOKENS = 30_000


def most_votes(agent: Agent) -> int:
    """Return the maximum number of samples that the agent may draw to vote on one question."""
    return agent.max_votes or max(30, 10 * agent.votes)


def most_steps(operations: int) -> int:
    """Return the maximum number of steps allowed for a problem with this many operations."""
    return 2 * operations + 2


def most_questions(agent: Agent, operations: int) -> int | None:
    """Return the maximum number of questions that the agent's strategy asks on one problem.

    `operations` is the problem's size. Return None for a user's strategy, whose bound is unknown.
    """
    return {
        "single": 1,
        "stepwise": most_steps(operations),
        # Every split makes the problem smaller, so there are no more splits than pieces.
        "controller": operations * (1 if agent.roles.get("split") == "parser" else 2),
        "factor:subquestions": agent.max_calls or FACTORED_CALLS,
        "factor:in-order": agent.max_calls or LEAST_TO_MOST_CALLS,
        "factor:critique": 1 + 2 * (agent.rounds or CRITIQUE_ROUNDS),
        "factor:equations": agent.max_calls or EQUATION_CALLS,
    }.get(agent.strategy)


def most_tries(agent: Agent) -> int:
    """Return the maximum number of tries at a whole problem.

    It is more than one only if the user's `check` function can reject an answer.
    """
    return 1 + max(agent.retries, CHECK_RETRIES) if agent.check else 1


def calls_for_a_question(agent: Agent) -> int:
    """Return the maximum number of model calls per question, counting all retries and votes."""
    return most_tries(agent) * (agent.retries + 1) * (most_votes(agent) if agent.votes else 1)
