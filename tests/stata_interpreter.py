"""An interpreter for the little of Stata that generated code may use, with Stata's own rules."""

import math
import re

import numpy as np

MISSING = math.inf  # Stata's missing value is a number above all others
_TOKEN = re.compile(r'"[^"]*"|\d+\.?\d*(?:e[-+]?\d+)?|\w+|[<>=!]=|\S')
_WORDS = {"&": "and", "|": "or", "!": "not", "^": "**", ".": "MISSING"}


def _inlist(value, *others):
    assert len(others) < (10 if isinstance(value, str) else 250)
    return value in others


_FUNCTIONS = {
    "MISSING": MISSING,
    "missing": lambda *values: any(
        v == "" if isinstance(v, str) else not math.isfinite(v) for v in values
    ),
    "inlist": _inlist,
    # numpy's logarithm, which on some versions differs from math's in the last bit
    "ln": lambda value: float(np.log(value)) if 0 < value < MISSING else MISSING,
    "uchar": chr,
    "min": min,
    "max": max,
}


def _python(expression):
    tokens = [
        repr(t[1:-1]) if t[0] == '"' else _WORDS.get(t, t) for t in _TOKEN.findall(expression)
    ]
    return compile(" ".join(tokens), "<stata>", "eval")


def run(code, data):
    """The values of the variable that `code` generates."""
    assert "$" not in code and "`" not in code, "Stata would expand a macro"
    assert not re.search(r"/[*/]", code), "Stata would see a comment"
    rows = data.fillna({name: MISSING if data[name].dtype.kind in "fi" else "" for name in data})
    rows = rows.to_dict("records")
    for line in code.splitlines():
        if match := re.fullmatch(r'generate (?:double (\w+) = \.|(\w+) = "")', line):
            name, values = match[1] or match[2], [MISSING if match[1] else ""] * len(rows)
        elif not line.startswith("* "):
            result, test = re.fullmatch(
                f'replace {name} = ((?:[^"]|"[^"]*")+?)(?: if (.+))?', line
            ).groups()
            result, test = _python(result), _python(test or "1")
            values = [
                eval(result, _FUNCTIONS, r) if eval(test, _FUNCTIONS, r) else v
                for r, v in zip(rows, values, strict=True)
            ]
    return [None if value in (MISSING, "") else value for value in values]
