"""The sample logs of lm-eval and Inspect AI, as records with the usual field names."""

import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from factor.errors import FactorError
from factor.importers.rows import Row, Sheet, as_text
from factor.importers.text import MAX_FILE_BYTES, too_large

_MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)


def is_lm_eval(sheet: Sheet) -> bool:
    return any({"doc_id", "resps"} <= row.values.keys() for row in sheet.rows[:5])


def is_inspect(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "task_id" in document["eval"]


def from_lm_eval(sheet: Sheet) -> Sheet:
    """A sample is logged once for each filter. The raw reply is read, and only once."""
    rows, seen = [], set()
    for row in sheet.rows:
        if row.fault is not None:
            rows.append(row)
            continue
        sample = repr([row.values.get(key) for key in ("doc_id", "doc_hash", "resps")])
        if sample not in seen:
            seen.add(sample)
            try:
                rows += [Row(row.place, values) for values in _lm_eval_sample(row.values)]
            except _MISSHAPEN:
                rows.append(Row(row.place, fault="this is not a sample as lm-eval logs them"))
    return Sheet(rows)


def _lm_eval_sample(sample: dict[str, Any]) -> list[dict[str, Any]]:
    arguments = sample["arguments"]
    if isinstance(arguments, dict):
        arguments = [list(each.values()) for each in arguments.values()]
    prompt, target = as_text(arguments[0][0], "user") or "", sample["target"]
    if prompt.startswith('[{"'):  # a chat, as JSON in a string
        prompt = as_text(json.loads(prompt), "user") or ""
    replies = sample["resps"][0]
    if isinstance(replies[0], list):  # multiple choice: each choice has a log-likelihood
        choices = [each[1].strip() for each in arguments]
        likelihoods = [float(each[0][0]) for each in sample["resps"]]
        replies = [choices[likelihoods.index(max(likelihoods))]]
        if str(target).isdecimal() and int(target) < len(choices):
            target = choices[int(target)]
    shared = {"expression": prompt, "target": target, "doc": sample.get("doc")}
    return [{**shared, "reply": reply, "epoch": index} for index, reply in enumerate(replies)]


def from_inspect(header: dict[str, Any], samples: Iterable[Any]) -> Sheet:
    rows = []
    for number, sample in enumerate(samples, 1):
        try:
            rows.append(Row(f"sample {sample['id']}, epoch {sample['epoch']}", _sample(sample)))
        except _MISSHAPEN:
            rows.append(Row(f"item {number}", fault="this is not a sample as Inspect logs them"))
    sheet = Sheet(rows, model=as_text(header["eval"].get("model")))
    if header.get("status") != "success":
        sheet.notices.append("Inspect did not finish this run, so samples may be missing")
    return sheet


def _sample(sample: dict[str, Any]) -> dict[str, Any]:
    def attached(text: str | None) -> str | None:
        attachments: dict[str, str] = sample.get("attachments") or {}
        return attachments.get((text or "").removeprefix("attachment://"), text)

    output = sample.get("output") or {}
    choice = (output.get("choices") or [{}])[0]
    usages = (sample.get("model_usage") or {}).values()
    costs = [usage.get("total_cost") for usage in usages]
    inputs = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
    failure = as_text(sample.get("error"))
    return {
        "expression": attached(as_text(sample["input"], "user")),
        "target": sample.get("target") or None,
        "reply": attached(output.get("completion") or as_text(choice)) or "",
        "stop_reason": "error" if failure and not choice else choice.get("stop_reason"),
        "tokens_in": sum(usage.get(name) or 0 for usage in usages for name in inputs),
        "tokens_out": sum(usage.get("output_tokens") or 0 for usage in usages),
        "cost": sum(costs) if costs and None not in costs else None,
        "epoch": sample["epoch"],
        "metadata": sample.get("metadata"),
    }


def read_inspect_archive(path: Path, data: bytes) -> Sheet | None:
    """An `.eval` log, which is a zip of JSON files. None if this zip is something else."""
    # The members are packed with Zstandard.
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = dict.fromkeys(archive.namelist())  # a retried sample is written twice
            header = next((n for n in ("header.json", "_journal/start.json") if n in names), None)
            if header is None:
                return None
            if any(member.file_size > MAX_FILE_BYTES for member in archive.infolist()):
                raise too_large(path)

            def samples() -> Iterator[Any]:
                for name in names:
                    if name.startswith("samples/") and name.endswith(".json"):
                        yield json.loads(archive.read(name))

            sheet = from_inspect(json.loads(archive.read(header)), samples())
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, *_MISSHAPEN) as error:
        raise FactorError(f"Cannot read {path}: the archive is damaged ({error}).") from None
    # Samples are written as they finish.
    sheet.rows.sort(key=lambda row: (row.values.get("epoch", 0), len(row.place), row.place))
    return sheet
