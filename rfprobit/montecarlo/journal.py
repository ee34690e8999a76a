"""The file of finished replications: JSON lines, only ever appended to.

The first line is {"rfprobit.montecarlo": 1}. Any later one is {"settings": {...}}, which may add
settings but never change one, or {"records": [...]}, for one replication.
"""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from .replication import Record

_HEADER = b'{"rfprobit.montecarlo": 1}\n'


class Journal:
    """With no path, it only keeps the records in memory."""

    def __init__(self, path: str | PathLike[str] | None) -> None:
        self._path = None if path is None else Path(path)
        self.settings: dict[str, Any] = {}
        self.records: dict[tuple[str, int, int, str], Record] = {}
        if self._path and (self._path.is_dir() or any(p.is_file() for p in self._path.parents)):
            raise InputError(f"{path} cannot be a file: it is a folder, or its folder is a file.")
        content = self._path.read_bytes() if self._path and self._path.exists() else b""
        if not (content.startswith(_HEADER) or _HEADER.startswith(content)):
            raise InputError(f"{path} is not a file of replications. Choose another path.")
        # A run that was killed may have left half a line.
        self._whole = content.rfind(b"\n") + 1
        for number, line in enumerate(content[: self._whole].splitlines()[1:], 2):
            try:
                entry = json.loads(line)
                self.settings |= entry.get("settings", {})
                self._keep(Record(*fields) for fields in entry.get("records", ()))
            except (ValueError, TypeError, AttributeError):
                raise InputError(f"Line {number} of {path} is damaged. Delete that line.") from None

    def check(self, settings: Mapping[str, Any]) -> None:
        if changed := [
            name for name, value in settings.items() if self.settings.get(name, value) != value
        ]:
            raise InputError(
                f"{self._path} holds a run with other settings: {', '.join(changed)}. "
                "Use the same ones, or another path."
            )

    def begin(self, settings: Mapping[str, Any]) -> None:
        self.check(settings)
        self.settings |= settings
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.truncate(self._whole)
                file.write(b"" if self._whole else _HEADER)
        self._append({"settings": settings})

    def has(self, spec: str, n: int, rep: int, method: str) -> bool:
        """A fit that raised is tried again, as the cause may have passed."""
        record = self.records.get((spec, n, rep, method))
        return record is not None and not record.error

    def add(self, records: list[Record]) -> None:
        self._keep(records)
        self._append({"records": records})

    def _keep(self, records: Iterable[Record]) -> None:
        self.records |= {record[:4]: record for record in records}

    def _append(self, entry: Mapping[str, Any]) -> None:
        if self._path:
            with self._path.open("ab") as file:
                file.write(json.dumps(entry).encode() + b"\n")
