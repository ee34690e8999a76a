"""Users' names and levels stay text, whatever the format."""

import re
import unicodedata

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
# Controls, line breaks, halves of characters, and marks that hide or reorder text.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)

_GREEK = {
    unicodedata.lookup(f"GREEK {case} LETTER {name.replace('mbda', 'mda')}"): rf"$\{spell(name)}$"
    for case, spell, names in [
        ("SMALL", str.lower, "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda"),
        ("SMALL", str.lower, "mu nu xi pi rho sigma tau upsilon phi chi psi omega"),
        ("CAPITAL", str.title, "gamma delta theta lambda xi pi sigma upsilon phi psi omega"),
    ]
    for name in names.split()
}
_LATEX = {
    **_GREEK,
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # would be read as options of a line break
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "\u2212": "$-$",
}
_NEEDS_T1 = "«»ÐÞðþĄąĐđĘęĮįŊŋǪǫŲų„"  # which LaTeX's default font encoding lacks
_IN_PDFLATEX = re.compile(r"(?![ĦħĸĿŀŉŦŧ])[ -~\xa0-\u017eȘ-ț\u2013\u2014\u2018\u2019“”…€‰]")


def one_line(text: str) -> str:
    r"""Unprintable characters are spelt, as in \n, so that different names stay different."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def latex(text: str) -> str:
    if text.startswith("-") and _NUMBER.fullmatch(text):
        return "$-$" + text[1:]
    spelt = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", spelt)


def _latex_character(char: str) -> str:
    if char in _LATEX:
        return _LATEX[char]
    if char in _NEEDS_T1:
        stand_in = r"{\fontencoding{T1}\selectfont " + char + "}"
    elif _IN_PDFLATEX.match(char):
        return char
    else:
        stand_in = rf"\allowbreak{{\tiny[{ord(char):04X}]}}"
    # Only XeTeX and LuaTeX, which take any character, define \Umathchar.
    return rf"\ifdefined\Umathchar {char}\else{stand_in}\fi{{}}"


def csv_cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if runs else text
