"""Decide what a text column holds, so that misread numbers and dates never pass as levels."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .table import listed
from .values import Values, spread

_INTEGER = re.compile(r"[+-]?\d{1,19}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMATTED = re.compile(r"[-+(\u2212]?[$€£¥]?\s?-?[.,]?\d[\d.,'\s]*[%$€£¥]?\)?")
_GAP = re.compile(r"\.[a-z]?|[-?*.\u2013\u2014]+|#.+|n[./]?a\.?|nan|null|none|missing|-?inf", re.I)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?")
_OTHER_DATE = re.compile(
    r"(\d\d?([/.-])\d\d?\2\d\d(\d\d)?|\d{4}([/.])\d\d?\4\d\d?"
    r"|\d\d?[ -]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -]?\d{2,4})( \d.*)?",
    re.I,
)
# A few numbers among words are a coding such as 1, 2, "3+"; more are a misread measurement.
_MAX_CODES = 10


def interpret(text: pd.Categorical, name: str) -> Values:
    """Text as the numbers, dates or times that it spells, or else unchanged."""
    parsed = parse(text)
    if parsed is not None:
        return parsed
    labels = [str(label) for label in text.categories]
    words = [label for label in labels if not _GAP.fullmatch(label)]
    keep = f"If these are categories, write C({name}) or use .astype('category')."
    dates = [w for w in words if _ISO_DATE.fullmatch(w) or _OTHER_DATE.fullmatch(w)]
    if 2 * len(dates) > len(words):
        odd = [label for label in labels if not _ISO_DATE.fullmatch(label)] or labels
        raise InputError(
            f"{name!r} looks like dates read as text, with values such as {listed(odd[:3])}. "
            f"Convert it with pd.to_datetime and the right format. {keep}"
        )
    count = sum(bool(_NUMBER.fullmatch(word) or _FORMATTED.fullmatch(word)) for word in words)
    if count and (count == len(words) or count > max(_MAX_CODES, len(words) / 2)):
        odd = [label for label in labels if not _NUMBER.fullmatch(label)]
        raise InputError(
            f"{name!r} looks like numbers read as text, because of values such as "
            f"{listed(odd[:3])}. Convert it with pd.to_numeric, or read the file with decimal=, "
            f"thousands= or na_values=. {keep}"
        )
    return text


def parse(text: pd.Categorical) -> Values | None:
    """The numbers, ISO dates or times of day that every label spells, if they all do."""
    text = text.remove_unused_categories()
    labels = [str(label) for label in text.categories]
    parsed: Any = None
    if all(map(_INTEGER.fullmatch, labels)):
        parsed = np.array([int(label) for label in labels])
    elif all(map(_NUMBER.fullmatch, labels)):
        parsed = np.array([float(label) for label in labels])
    elif all(map(_TIME.fullmatch, labels)):
        parsed = pd.to_timedelta([t + ":00" * (t.count(":") == 1) for t in labels]).array
    elif all(map(_ISO_DATE.fullmatch, labels)):
        zoned = any(re.search(r"[Z+-]", label[10:]) for label in labels)
        dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=zoned)
        parsed = None if dates.hasnans else dates.array
    if parsed is None or parsed.dtype.kind == "O":
        return None
    return spread(parsed, text.codes)


def check_case(text: pd.Categorical, name: str) -> None:
    seen: dict[str, str] = {}
    for label in text.categories:
        if isinstance(label, str) and seen.setdefault(label.casefold(), label) != label:
            raise InputError(
                f"{name!r} has levels that differ only by case: {seen[label.casefold()]!r} and "
                f"{label!r}. Merge them with .str.lower(), or keep both with .astype('category')."
            )
