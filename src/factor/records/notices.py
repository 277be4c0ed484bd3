"""This module defines the messages that a run shows to its user beside the results."""

from typing import Any, Literal, Self

NoticeKind = Literal["info", "warning", "checker changed", "not driven"]


class Notice(str):
    """A message with a kind, such as "info" or "warning".

    It is a `str`, since results, JSON and the store hold it as one. Only the text is stored, so a
    notice that is read back counts as a warning.
    """

    kind: NoticeKind

    def __new__(cls, text: str, kind: NoticeKind = "warning") -> Self:
        notice = super().__new__(cls, text)
        notice.kind = kind
        return notice

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        """Tell pydantic to validate a notice as a string, and then convert it to this class."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())
