"""This module converts logs of lm-eval, Inspect AI and Reasoning Gym to rows with common fields."""

import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from factor.errors import FactorError
from factor.importers.rows import FileRow, Sheet, as_text, as_thinking
from factor.importers.text import MAX_FILE_BYTES, too_large
from factor.records import Notice, Outcome

_MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)
_CHOSEN_LETTER = re.compile(r"(ANSWER\W{0,4}:\W{0,6})([A-Z])\b(?!\W{1,3}[A-Z]\b)", re.IGNORECASE)
_NOT_GREEDY = "the log says that the label was not the model's likeliest reply"


def is_lm_eval(sheet: Sheet) -> bool:
    """Return whether the rows look like samples logged by lm-evaluation-harness."""
    return any({"doc_id", "resps"} <= row.values.keys() for row in sheet.rows[:5])


def is_inspect(document: dict[str, Any]) -> bool:
    """Return whether a JSON document looks like an Inspect AI log."""
    return isinstance(document.get("eval"), dict) and "task_id" in document["eval"]


def from_lm_eval(sheet: Sheet) -> Sheet:
    """Convert lm-eval's logged samples to rows with a prompt, a target and the raw reply.

    lm-eval logs a sample once for each filter, so the duplicates are dropped.
    """
    rows, seen = [], set()
    for row in sheet.rows:
        if row.fault is not None:
            rows.append(row)
            continue
        sample = repr([row.values.get(key) for key in ("doc_id", "doc_hash", "resps")])
        if sample not in seen:
            seen.add(sample)
            try:
                rows += _lm_eval_sample(row.place, row.values)
            except _MISSHAPEN:
                rows.append(FileRow(row.place, fault="this is not a sample as lm-eval logs them"))
    return Sheet(rows)


def _lm_eval_sample(place: str, sample: dict[str, Any]) -> list[FileRow]:
    """Convert one lm-eval sample to a row for each reply. `place` is its location in the file.

    For a multiple-choice sample, the reply is the choice with the highest log-likelihood.
    """
    arguments = sample["arguments"]
    if isinstance(arguments, dict):
        arguments = [list(each.values()) for each in arguments.values()]
    prompt, target = as_text(arguments[0][0], "user") or "", sample["target"]
    if prompt.startswith('[{"'):  # a chat, as JSON in a string
        prompt = as_text(json.loads(prompt), "user") or ""
    replies = sample["resps"][0]
    shared = {"expression": prompt, "target": target, "doc": sample.get("doc")}
    if isinstance(replies[0], list) and len(arguments) == 1:
        # Only the label's likelihood was asked. The result is whether the model would write it.
        if str(replies[0][1]) == "True":
            return [FileRow(place, {**shared, "reply": arguments[0][1].strip()})]
        return [FileRow(place, {**shared, "reply": ""}, ending=("wrong", _NOT_GREEDY))]
    if isinstance(replies[0], list):  # multiple choice: each choice has a log-likelihood
        choices = [each[1].strip() for each in arguments]
        likelihoods = [float(each[0][0]) for each in sample["resps"]]
        replies = [choices[likelihoods.index(max(likelihoods))]]
        if str(target).isdecimal() and int(target) < len(choices):
            shared["target"] = choices[int(target)]
    return [
        FileRow(place, {**shared, "reply": each, "epoch": at}) for at, each in enumerate(replies)
    ]


def is_reasoning_gym(sheet: Sheet) -> bool:
    """Return whether the rows look like Reasoning Gym's evaluation results."""
    return any({"expected_answer", "completions"} <= row.values.keys() for row in sheet.rows[:5])


def from_reasoning_gym(sheet: Sheet) -> Sheet:
    """Convert Reasoning Gym's results to a row for each completion, with its full response.

    Several completions of one problem count as repeated attempts.
    """
    rows = []
    for row in sheet.rows:
        try:
            asked = {"question": row.values["question"], "target": row.values["expected_answer"]}
            for epoch, each in enumerate(row.values["completions"] or [{"error": True}]):
                reply = each.get("full_model_response")
                finish = "error" if reply is None and each.get("error") else "stop"
                rows.append(
                    FileRow(row.place, asked | {"reply": reply, "finish": finish, "epoch": epoch})
                )
        except _MISSHAPEN:
            fault = row.fault or "this is not a result as Reasoning Gym writes them"
            rows.append(FileRow(row.place, fault=fault))
    return Sheet(rows)


def from_inspect(header: dict[str, Any], samples: Iterable[Any]) -> Sheet:
    """Convert an Inspect AI log's samples to rows. `header` holds the log's top-level fields."""
    model = as_text(header["eval"].get("model"))
    rows = []
    for number, sample in enumerate(samples, 1):
        try:
            rows.append(_inspect_sample(sample, model))
        except _MISSHAPEN:
            rows.append(
                FileRow(f"item {number}", fault="this is not a sample as Inspect logs them")
            )
    sheet = Sheet(rows, model=model)
    if header.get("status") != "success":
        sheet.notices.append(Notice("Inspect did not finish this run, so samples may be missing"))
    if any(row.values.get("choices") for row in rows):
        sheet.notices.append(
            Notice("each letter that a reply chose was replaced by the choice's text", "info")
        )
    return sheet


def _inspect_sample(sample: dict[str, Any], model: str | None) -> FileRow:
    """Convert one Inspect AI sample to a row with its prompt, target, reply and token usage.

    In a multiple-choice sample, answer letters are replaced by the text of their choices.
    """

    def attached(text: str | None) -> str | None:
        """Resolve an `attachment://` reference to its content, and return other text unchanged."""
        attachments: dict[str, str] = sample.get("attachments") or {}
        return attachments.get((text or "").removeprefix("attachment://"), text)

    output = sample.get("output") or {}
    choice = (output.get("choices") or [{}])[0]
    reply = attached(output.get("completion") or as_text(choice)) or ""
    target = sample.get("target") or None
    if letters := dict(zip(ascii_uppercase, sample.get("choices") or (), strict=False)):
        target = letters.get(as_text(target) or "", target)
        reply = letters.get(reply.strip(" .()"), reply)
        reply = _CHOSEN_LETTER.sub(lambda at: f"{at[1]}{letters.get(at[2].upper(), at[2])}", reply)
    usage = _inspect_usage(sample, model)
    inputs = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
    limit = (sample.get("limit") or {}).get("type")
    has_failed = (sample.get("error") and not choice) or limit == "operator"
    values = {
        "expression": attached(as_text(sample["input"], "user")),
        "target": target,
        "reply": reply,
        "thinking": attached(as_thinking(choice)),
        "stop_reason": "error" if has_failed else choice.get("stop_reason"),
        "tokens_in": sum(usage.get(name) or 0 for name in inputs),
        "tokens_out": usage.get("output_tokens"),
        "tokens_thinking": usage.get("reasoning_tokens"),
        "cost": usage.get("total_cost"),
        "epoch": sample["epoch"],
        "choices": sample.get("choices"),
        "metadata": sample.get("metadata"),
    }
    row = FileRow(f"sample {sample['id']}, epoch {sample['epoch']}", values)
    # A sample that hit a limit on turns may still end with a complete reply.
    if limit and not has_failed and not (limit in ("message", "turn") and reply):
        outcome: Outcome = "overflow" if limit == "context" else "truncated"
        row.ending = outcome, f"Inspect ended the sample at its {limit} limit"
    return row


def _inspect_usage(sample: dict[str, Any], model: str | None) -> dict[str, Any]:
    """Return the evaluated model's token usage in an Inspect AI sample, leaving out a grader's.

    The grader may be the same model, so in a single-turn sample the output's own usage is preferred
    to the model's total.
    """
    own = (sample.get("model_usage") or {}).get(model) or {}
    last = (sample.get("output") or {}).get("usage")
    turns = sum(each.get("source") == "generate" for each in sample.get("messages") or ())
    is_last_alone = last and turns <= 1 and last.get("total_tokens") != own.get("total_tokens")
    return dict(last or {}) if is_last_alone else own


def read_inspect_archive(path: Path, data: bytes) -> Sheet | None:
    """Parse an Inspect AI `.eval` log (a zip of JSON files), or return None for any other zip."""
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
                """Yield each sample in the archive, parsed from JSON."""
                for name in names:
                    if name.startswith("samples/") and name.endswith(".json"):
                        yield json.loads(archive.read(name))

            sheet = from_inspect(json.loads(archive.read(header)), samples())
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, *_MISSHAPEN) as error:
        raise FactorError(f"Cannot read {path}: the archive is damaged ({error}).") from None
    # Samples are written as they finish.
    sheet.rows.sort(key=lambda row: (row.values.get("epoch", 0), len(row.place), row.place))
    return sheet
