"""Matches a reply's formulas to the subexpressions of its problem, and gives each a verdict.

Terms used here: a *claim* is one formula in the reply, and a *part* is a subexpression of the
problem. A *thread* is a formula with all that is said to equal it. An *aside* is a calculation that
matches no part. A *leap* gives a part's value while skipping too many of its steps.
"""
