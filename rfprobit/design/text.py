"""Decide what a text column holds, so that misread numbers and dates never pass as levels."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .table import listed
from .values import Values, spread

# Full-width forms, and the typographer's minus.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
_INTEGER = re.compile(r"[+-]?\d{1,19}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMATTED = re.compile(r"[-+(']?[$€£¥₹]?\s?-?[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?[%$€£¥]?[-)]?")
_WITH_UNIT = re.compile(r"([A-Z]{3} |[A-Z]{1,2}\$ ?|)-?\d[\d.,]*(?!st|nd|rd|th)( ?\D{1,8}|)")
_GAP = re.compile(r"\.[a-z]?|[-?*.\u2013\u2014]+|#.+|n[./]?a\.?|nan|null|none|missing|-?inf", re.I)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.I)
_ISO_DATE = re.compile(r"\d{4}([-/])\d\d\1\d\d([ T]\d\d:\d\d.*)?")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OTHER_DATE = re.compile(
    r"(\d\d?([/.-])\d\d?\2\d\d(\d\d)?|\d{4}([/.-])\d\d?\4\d\d?|\d\d?:\d\d(:\d\d)? ?[ap]m"
    rf"|\d\d?\.?[ -]?{_MONTH}[ -]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})( \d.*)?",
    re.I,
)
_BOOLEANS = {"false": False, "true": True}
_ANSWERS = ({"no", "n", "false", "f", "0"}, {"yes", "y", "true", "t", "1"})
# A few numbers among words are a coding such as 1, 2, "3+"; more are a misread measurement.
_MAX_CODES = 10


def interpret(text: pd.Categorical, name: str) -> Values:
    """Text as the numbers, booleans, dates or times that it spells, or else unchanged."""
    parsed = parse(text)
    if parsed is not None:
        return parsed
    labels = _spellings(text)
    _check_stray_rows(labels, name)
    words = [label for label in labels if not _GAP.fullmatch(label)]
    keep = f"If these are categories, write C({name}) or use .astype('category')."
    dates = [w for w in words if _ISO_DATE.fullmatch(w) or _OTHER_DATE.fullmatch(w)]
    if 2 * len(dates) > len(words):
        odd = [label for label in labels if not _ISO_DATE.fullmatch(label)] or labels
        raise InputError(
            f"{name!r} looks like dates read as text, with values such as {listed(odd[:3])}. "
            f"Convert it with pd.to_datetime and the right format. {keep}"
        )
    if _are_measurements(words):
        odd = [label for label in labels if not _NUMBER.fullmatch(label)] or labels
        raise InputError(
            f"{name!r} looks like numbers read as text, because of values such as "
            f"{listed(odd[:3])}. Convert it with pd.to_numeric, or read the file with decimal=, "
            f"thousands=, na_values= or, for a row of units, skiprows=. {keep}"
        )
    return text


def _are_measurements(words: list[str]) -> bool:
    numbers = [word for word in words if _NUMBER.fullmatch(word) or _FORMATTED.fullmatch(word)]
    if len(numbers) == len(words):
        return bool(words)
    if 2 * len(numbers) > len(words):
        return len(numbers) > _MAX_CODES or any("." in number for number in numbers)
    units = Counter(found.groups() for word in words if (found := _WITH_UNIT.fullmatch(word)))
    return max(units.values(), default=0) > max(_MAX_CODES, len(words) / 2)


def parse(text: pd.Categorical) -> Values | None:
    """The numbers, booleans, ISO dates or times of day that every label spells, if they all do."""
    text = text.remove_unused_categories()
    parsed = _parse_all(_spellings(text))
    return None if parsed is None or parsed.dtype.kind == "O" else spread(parsed, text.codes)


def _parse_all(labels: list[str]) -> Any:
    if all(map(_INTEGER.fullmatch, labels)):
        return np.array([int(label) for label in labels])
    if all(map(_NUMBER.fullmatch, labels)):
        return np.array([float(label) for label in labels])
    if all(label.lower() in _BOOLEANS for label in labels):
        return np.array([_BOOLEANS[label.lower()] for label in labels])
    if all(map(_TIME.fullmatch, labels)):
        return pd.to_timedelta([t + ":00" * (t.count(":") == 1) for t in labels]).array
    if all(map(_ISO_DATE.fullmatch, labels)):
        zoned = any(re.search(r"[Z+-]", label[10:]) for label in labels)
        dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=zoned)
        return None if dates.hasnans else dates.array
    return None


def _spellings(text: pd.Categorical) -> list[str]:
    return [str(label).translate(_TO_ASCII) for label in text.categories]


def _check_stray_rows(labels: list[str], name: str) -> None:
    """Refuse a header or a total among values that would otherwise be numbers or dates."""
    strays = [label for label in labels if label == name or _TOTAL.fullmatch(label)]
    others = [label for label in labels if label not in strays]
    if strays and len(others) > 1 and _parse_all(others) is not None:
        cause = "the header repeats, as in joined files" if name in strays else "a row of totals"
        raise InputError(
            f"{name!r} holds {strays[0]!r} among values such as {listed(others[:2])}. The likely "
            f"cause: {cause}. Drop such rows."
        )


def look(label: Any) -> str:
    """What is left of a label without the differences that a reader cannot see."""
    visible = "".join(c for c in str(label) if c.isprintable() or c.isspace())
    return " ".join(unicodedata.normalize("NFC", visible).split())


def check_spellings(text: pd.Categorical, name: str) -> None:
    """Refuse levels that are one value written in two ways."""
    keep = "or keep both with .astype('category')."
    seen: dict[str, Any] = {}
    for label in text.categories:
        first = seen.setdefault(look(label).casefold(), label)
        if first != label and look(first) == look(label):
            raise InputError(
                f"{name!r} has levels that look the same: {first!a} and {label!a}. Merge them "
                f"with .replace(), {keep}"
            )
        if first != label:
            raise InputError(
                f"{name!r} has levels that differ only by case: {first!r} and {label!r}. Merge "
                f"them with .str.lower(), {keep}"
            )
    no, yes = ([seen[key] for key in seen if key in answer] for answer in _ANSWERS)
    spelt_out = not seen.keys().isdisjoint({"yes", "no", *_BOOLEANS})
    if spelt_out and 2 < len(seen) == len(no + yes):
        raise InputError(
            f"{name!r} spells one answer in several ways: {listed(no if len(no) > 1 else yes)}. "
            f"Merge them with .replace(), {keep}"
        )
