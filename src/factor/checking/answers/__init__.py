"""Extracts a reply's answer, and compares it with a label. An unclear answer counts as none.

`marks` finds where a reply announces its answer. `extraction` takes a value from there, of one of
the types in `forms`, and `written` takes text or mathematics. Neither sees a true value: only
`matching` does.
"""
