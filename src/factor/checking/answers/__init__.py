"""Reads a reply's answer, and holds it to a label. In doubt it reads none.

`marks` finds where a reply announces its answer. `reading` takes a value from there, in one of the
`forms`, and `written` takes text or mathematics. Neither sees a true value: only `matching` does.
"""
