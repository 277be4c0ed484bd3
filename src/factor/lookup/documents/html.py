"""This module extracts the text and tables of an HTML page, with their line numbers."""

import re
from collections.abc import Iterator
from typing import Any

from factor.lookup.documents.markdown import one_line, placed, table_text

_UNSEEN = ("head", "script", "style", "template", "noscript", "svg", "del", "s", "strike")
_INLINE = "a abbr b bdi cite code data em font i ins label mark q small span strong sub time u wbr"
_HIDING = re.compile(r"display: ?none|visibility: ?hidden", re.IGNORECASE)
_MOST_SPANNED = 50


def html_text(source: str) -> str:
    """Convert HTML to its visible text and `|` tables, each part marked with its source line."""
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(source.encode(errors="replace"), parser)
    if root is None:
        return ""
    for element in root.iter(etree.Element):
        text = element.text or ""
        if "hidden" in element.attrib or _HIDING.search(element.get("style", "")):
            element.tag = _UNSEEN[0]
        elif element.tag == "sup" and text.isalnum():  # keep a footnote mark out of a number
            element.text = f"({text})"
        elif text[-1:].isdigit() and not element.tail and element.getnext() is not None:
            element.tail = " " if (element.getnext().text or "")[:1].isdigit() else ""
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    etree.strip_tags(root, "sup", *_INLINE.split())
    return "".join(placed(line, text) for line, text in _parts(root) if text.strip("# "))


def _parts(root: Any) -> Iterator[tuple[int, str]]:
    """Yield (source line number, text) for each heading, run of text and table, in page order."""
    from lxml import etree

    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        line = element.sourceline or 1
        if event == "end":
            yield line, one_line(element.tail or "")
        elif element.tag == "table" and element.find(".//table") is None:  # outer ones are layout
            walk.skip_subtree()
            yield from ((line, _text_in(each)) for each in element.iter("caption"))
            yield line, table_text(_rows(element))
        else:
            is_heading = element.tag in ("h1", "h2", "h3", "h4", "h5", "h6")
            yield line, ("# " if is_heading else "") + one_line(element.text or "")


def _rows(table: Any) -> Iterator[list[str]]:
    """Yield each row of an HTML table as cell texts, repeating a cell across its span."""
    above: dict[int, tuple[str, int]] = {}  # by column: a cell's text, and the rows it has left
    for row in table.iter("tr"):
        cells = {at: text for at, (text, _) in above.items()}
        above = {at: (text, left - 1) for at, (text, left) in above.items() if left > 1}
        at = 0
        for cell in row.iter("td", "th"):
            for _ in range(_span(cell, "colspan")):
                while at in cells:
                    at += 1
                cells[at] = _text_in(cell)
                if (rows := _span(cell, "rowspan")) > 1:
                    above[at] = cells[at], rows - 1
        texts = [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]
        is_a_title = len(row) == 1  # of a section
        yield texts[:1] if is_a_title and len(set(texts)) == 1 else texts


def _span(cell: Any, name: str) -> int:
    """Return a cell's `colspan` or `rowspan`, as `name` says: 1 if invalid, and capped if huge."""
    given = cell.get(name, "").strip()
    return min(max(int(given), 1), _MOST_SPANNED) if given.isdecimal() and len(given) < 9 else 1


def _text_in(element: Any) -> str:
    """Return all the text inside an HTML element, on one line."""
    return one_line(" ".join(element.itertext()))
