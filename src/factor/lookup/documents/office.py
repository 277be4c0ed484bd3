"""This module extracts text and tables from PDF, Word and spreadsheet files.

It needs the libraries of the `documents` extra.
"""

import re
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO
from itertools import groupby
from typing import Any

from factor.lookup.documents.markdown import one_line, placed, table_text
from factor.lookup.documents.tables import YEAR
from factor.text import counted


def pdf_text(data: BytesIO) -> tuple[str, str | None]:
    """Return (a PDF's text with page markers, a note about pages with no text or None).

    Only tables that are drawn with ruled lines are recognised as tables.
    """
    import pdfplumber

    pages, blank = [], 0
    with pdfplumber.open(data) as pdf:
        for page in pdf.pages:
            text = "\n".join(text for _, text in sorted(_parts_of_page(page)))
            # pdfplumber writes "(cid:12)" for a glyph that has no character, which reads as -12.
            text = re.sub(r"\(cid:\d+\)", "\N{REPLACEMENT CHARACTER}", text)
            pages.append(placed(f"page {page.page_number}", text))
            blank += not text.strip()
            page.close()
    return "".join(pages), f"{counted(blank, 'page')} with no text" if blank else None


def _parts_of_page(page: Any) -> Iterator[tuple[float, str]]:
    """Yield (distance from the top, text) for each table on a PDF page, and each other line."""
    tables = page.find_tables()
    boxes = [table.bbox for table in tables]

    def is_outside(sign: dict[str, Any]) -> bool:
        """Return whether the centre of a character, or other object, lies outside every table."""
        x, y = (sign["x0"] + sign["x1"]) / 2, (sign["top"] + sign["bottom"]) / 2
        return not any(x0 <= x <= x1 and top <= y <= bottom for x0, top, x1, bottom in boxes)

    yield from ((table.bbox[1], f"\n{table_text(table.extract())}\n") for table in tables)
    lines = page.filter(is_outside).extract_text_lines(return_chars=False)
    yield from ((line["top"], one_line(line["text"])) for line in lines)


def word_text(data: BytesIO) -> tuple[str, None]:
    """Return (a Word file's paragraphs and tables as text, None), with tracked changes accepted.

    The None stands for the note that the other formats' readers may return.
    """
    import docx
    from docx.table import Table

    document = docx.Document(data)
    table = "w:tbl[not(.//w:tbl)]"  # as in HTML, a table that holds another is only layout
    blocks = document.element.body.xpath(f".//w:p[not(ancestor::{table})] | .//{table}")
    parts, counts = [], {"paragraph": 0, "table": 0}
    for block in blocks:
        if block.tag.endswith("tbl"):
            rows = Table(block, document).rows
            kind, text = (
                "table",
                table_text([_in_word(cell._tc) for cell in row.cells] for row in rows),
            )
        else:
            is_heading = (block.style or "").startswith(("Heading", "Title"))
            kind, text = "paragraph", ("# " if is_heading else "") + _in_word(block)
        if text.strip("# "):
            counts[kind] += 1
            parts.append(placed(f"{kind} {counts[kind]}", text))
    return "".join(parts), None


def _in_word(element: Any) -> str:
    """Return the visible text of a Word paragraph or cell, with superscript digits in parentheses.

    python-docx's own `text` is not used, because it leaves out tracked insertions.
    """
    seen = ".//w:t[not(ancestor::w:moveFrom or ../w:rPr/w:vanish)]"
    raised = set(element.xpath(".//w:t[../w:rPr/w:vertAlign/@w:val = 'superscript']"))
    pieces = []
    for each in element.xpath(f"{seen} | .//w:tab | .//w:br | .//w:p"):
        text = (each.text or "") if each.tag.endswith("}t") else " "
        pieces.append(f"({text})" if each in raised and text.isdecimal() else text)
    return one_line("".join(pieces))


def workbook_text(data: BytesIO) -> tuple[str, str | None]:
    """Return (the text of a workbook's visible sheets, a note about hidden sheets or None).

    Rows above a sheet's table, such as a title, become plain text.
    """
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(data)
    shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = []
    for name in shown:
        rows = _rows_of_sheet(book, name)
        text = "\n\n".join([f"# {one_line(name)}", *_parts_of_sheet(rows)])
        sheets.append(placed(f"sheet {name}", text))
    hidden = len(book.sheet_names) - len(shown)
    return "".join(sheets), f"{counted(hidden, 'hidden sheet')} left out" if hidden else None


def _rows_of_sheet(book: Any, name: str) -> list[list[str]]:
    """Return a sheet's cells as text, with a merged label repeated in each row that it spans.

    A merged number is not repeated, since a sum would then count it several times.
    """
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # as in an .ods file
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in merged:
        spanned, at = rows[first - top : last - top + 1] if first >= top else [], column - left
        if spanned and 0 <= at < len(spanned[0]) and _is_a_label(spanned[0][at]):
            for row in spanned[1:]:
                row[at] = spanned[0][at]
    return [list(map(_cell, row)) for row in rows]


def _is_a_label(value: Any) -> bool:
    """Return whether a cell's value names a group of rows: a text, a date or a year."""
    return not isinstance(value, int | float) or YEAR.fullmatch(_cell(value)) is not None


def _parts_of_sheet(rows: list[list[str]]) -> Iterator[str]:
    """Yield the text of each title line and each table in a spreadsheet's sheet.

    A blank row ends a table only if a new title or header follows, so no row is lost after a gap.
    """
    tables: list[list[list[str]]] = []
    for is_filled, run in groupby(rows, key=any):
        if is_filled:
            block = list(run)
            has_a_number = any(cell.lstrip("-").replace(".", "").isdecimal() for cell in block[0])
            filled = [sum(map(bool, row)) for row in block]
            has_gaps = tables and 1 < filled[0] < sum(map(bool, tables[-1][-1]))
            if not tables or not (has_a_number or has_gaps):
                tables.append([])
            tables[-1] += block
    for table in tables:
        start = next((at for at, row in enumerate(table) if sum(map(bool, row)) > 1), len(table))
        yield from (one_line(" ".join(row)) for row in table[:start])
        yield table_text(table[start:])


def _cell(value: Any) -> str:
    """Return a spreadsheet cell as text: floats as plain decimals, and dates without 00:00."""
    if isinstance(value, float):  # with no exponent, and without the noise of a binary fraction
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).strip()
