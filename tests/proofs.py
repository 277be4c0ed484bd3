"""Checks a list of steps as a run does, with the measures against the reference."""

from factor.checking.pipeline import check_steps
from factor.checking.reference import measured


def check_proof(task, question, texts):
    checked = check_steps(task, question, texts)
    return measured(task, question, checked.working, checked.chain)


def check_step(task, before, text):
    return check_steps(task, before, [text]).working.steps[0]
