"""This module reads spreadsheets, Parquet and Arrow, with the libraries of the `tables` extra."""

import io
import zipfile
from datetime import date, time, timedelta
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from factor.errors import FactorError, excerpt, unknown
from factor.importers.delimited import sheet_of_cells
from factor.importers.fields import Fields
from factor.importers.rows import FileRow, Sheet
from factor.importers.text import MAX_FILE_BYTES, too_large

_KINDS = {
    b"PK\x03\x04": "a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",  # the stream, which Hugging Face's datasets saves
}


def read_binary_table(path: Path, data: bytes, fields: Fields) -> Sheet | None:
    """Parse a spreadsheet, Parquet or Arrow file into rows, or return None for any other format."""
    kind = next((kind for mark, kind in _KINDS.items() if data.startswith(mark)), None)
    if kind is None:
        return None
    is_spreadsheet = kind == "a spreadsheet"
    try:
        import_module("python_calamine" if is_spreadsheet else "pyarrow")
    except ImportError:
        raise FactorError(
            f'{path} is {kind}. To read it, install the extra: pip install ".[tables]". Or save '
            "it as CSV or JSON Lines."
        ) from None
    try:
        return _spreadsheet(path, data, fields) if is_spreadsheet else _arrow(path, data)
    except FactorError:
        raise
    except Exception as error:  # each library raises many types of exception for a bad file
        reason = excerpt(" ".join(str(error).split()), 100)
        raise FactorError(f"{path} is {kind} that cannot be read ({reason}).") from None


def _spreadsheet(path: Path, data: bytes, fields: Fields) -> Sheet:
    """Return the rows of the workbook's only non-empty sheet, or of the sheet the user named."""
    from python_calamine import CalamineWorkbook

    if data.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(member.file_size for member in members) > MAX_FILE_BYTES:
            raise too_large(path)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    tables = {}
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False)
        numbered = ((number, [*map(_cell, row)]) for number, row in enumerate(rows, 1))
        if table := [(number, cells) for number, cells in numbered if any(cells)]:
            tables[name] = table
    if fields.sheet is not None and fields.sheet not in tables:
        raise FactorError(f"{path}: {unknown('sheet with rows', fields.sheet, tables)}")
    if fields.sheet is None and len(tables) > 1:
        raise FactorError(
            f"{path} has several sheets that hold rows: {', '.join(map(repr, tables))}. Name one "
            "with --sheet."
        )
    return sheet_of_cells(
        tables.get(fields.sheet or next(iter(tables), ""), []), fields, unit="row"
    )


def _cell(value: Any) -> str:
    """Convert a spreadsheet cell's value to text.

    A date or time gets the prefix "the date or time", so that 2024-01-02 is not taken for a
    subtraction.
    """
    if isinstance(value, date | time | timedelta):  # a spreadsheet turns `3-4` into a date
        return f"the date or time {value}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _arrow(path: Path, data: bytes) -> Sheet:
    """Return the rows of a Parquet file, an Arrow file or an Arrow stream."""
    from pyarrow import BufferReader, ipc, parquet

    source = BufferReader(data)
    if data.startswith(b"PAR1"):
        batches = parquet.ParquetFile(source).iter_batches(batch_size=1000)
    elif data.startswith(b"ARROW1"):
        file = ipc.open_file(source)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = ipc.open_stream(source)
    rows: list[FileRow] = []
    size = 0
    for batch in batches:
        if (size := size + batch.nbytes) > MAX_FILE_BYTES:
            raise too_large(path)
        for record in batch.to_pylist():
            values = {k: str(v) if isinstance(v, Decimal) else v for k, v in record.items()}
            rows.append(FileRow(f"row {len(rows) + 1}", values))
    return Sheet(rows)
