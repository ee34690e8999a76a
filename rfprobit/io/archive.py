"""The container: a zip of JSON and .npy members, with a header that gives their checksums."""

import hashlib
import io
import json
import math
import os
import secrets
import shutil
import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from .. import arguments
from ..errors import InputError
from .fields import Fields, Record, damaged

FilePath: TypeAlias = str | os.PathLike[str]

FORMAT = 2
_HEADER, _CONTENT = "header.json", "results.json"
_ARRAY_TYPES = ("|b1", "<u2", "<u4", "<u8", "<i8", "<f4", "<f8")
_MOST_DEFLATED = 2**18  # bytes; deflating more would take longer than growing the trees
_BEST_COMPRESSION = 1032  # no deflated stream expands by more


def write_archive(path: FilePath, record: Record) -> None:
    """Write beside `path` and then rename, so that a failure leaves an older file whole."""
    target = _checked(path).resolve()
    partial = target.with_name(f".rfprobit-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):  # a file that was private stays so
                shutil.copymode(target, partial)
            _write_members(file, record)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def read_archive(path: FilePath) -> Fields:
    with _checked(path).open("rb") as file:
        foreign = InputError(f"{str(path)!r} is not a file that rfprobit's save() wrote.")
        if file.read(2) != b"PK":
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                if _HEADER not in archive.namelist():
                    raise foreign
                _check_sizes(archive, os.fstat(file.fileno()).st_size)
                header = json.loads(archive.read(_HEADER))
                if not isinstance(header, dict) or header.get("format") != "rfprobit":
                    raise foreign
                return _read_members(archive, Fields(header, "header."))
        except InputError:
            raise
        except Exception as error:  # zipfile, zlib, json and numpy each have errors of their own
            raise damaged(f"it is truncated or cannot be unpacked ({error})") from None


def _checked(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise arguments.refuse("path", path, "the name of a file")
    return Path(path).expanduser()


def _write_members(file: IO[bytes], record: Record) -> None:
    from .. import __version__  # which the package sets after importing this module

    checksums: dict[str, Future[str]] = {}

    def add(name: str, *parts: Any) -> None:
        checksums[name] = hasher.submit(_checksum, *parts)
        member = zipfile.ZipInfo(name)  # whose date is fixed: the same results give the same bytes
        member.file_size = sum(map(len, parts))
        if member.file_size < _MOST_DEFLATED:
            archive.writestr(member, b"".join(parts), zipfile.ZIP_DEFLATED, 1)
        else:
            with archive.open(member, "w") as stream:
                stream.writelines(parts)

    def as_json(value: Any, place: str) -> Any:
        if isinstance(value, dict):
            return {name: as_json(item, f"{place}/{name}") for name, item in value.items()}
        if isinstance(value, list):
            return [as_json(item, f"{place}/{k}") for k, item in enumerate(value)]
        if isinstance(value, np.ndarray):
            add(f"{place}.npy", *_npy_parts(value))
            return {"$array": f"{place}.npy"}
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": str(value)}
        return value

    with zipfile.ZipFile(file, "w") as archive, ThreadPoolExecutor(1) as hasher:
        add(_CONTENT, json.dumps(as_json(record, "arrays"), indent=1).encode())
        header = {"format": "rfprobit", "version": FORMAT, "release": __version__}
        found = {name: checksum.result() for name, checksum in checksums.items()}
        add(_HEADER, json.dumps(header | {"sha256": found}, indent=1).encode())


def _npy_parts(array: np.ndarray) -> tuple[bytes, memoryview]:
    """The header and the numbers of a .npy file, without a copy."""
    plain, header = array.astype(array.dtype.newbyteorder("<"), copy=False), io.BytesIO()
    facts = np.lib.format.header_data_from_array_1_0(plain)
    np.lib.format.write_array_header_1_0(header, facts)
    return header.getvalue(), plain.ravel("F" if facts["fortran_order"] else "C").view("u1").data


def _checksum(*parts: Any) -> str:
    """It takes as long as all else, so it runs on a thread of its own."""
    checksum = hashlib.sha256()
    for part in parts:
        checksum.update(part)
    return checksum.hexdigest()


def _check_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    """Sizes that the file could not hold are refused before any memory is taken for them."""
    members = archive.infolist()
    if sum(member.compress_size for member in members) > file_size or any(
        member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        or member.file_size > _BEST_COMPRESSION * member.compress_size
        for member in members
    ):
        raise damaged("its members' sizes or compression are not those of a saved file")


def _read_members(archive: zipfile.ZipFile, header: Fields) -> Fields:
    if (version := header.whole("version", 1)) > FORMAT:
        raise InputError(
            f"The file has format version {version}, from a newer rfprobit: this release reads up "
            f"to version {FORMAT}. Upgrade rfprobit to load it."
        )
    checksums, unread = header.part("sha256"), archive.namelist()
    found: dict[str, Future[str]] = {}

    def content(name: str) -> bytes:
        if name not in unread:
            raise damaged(f"{name} is missing, or is used twice")
        unread.remove(name)
        found[name] = hasher.submit(_checksum, stored := archive.read(name))
        return stored

    def from_json(record: Record) -> Any:
        if "$array" in record:
            return _array(content(record["$array"]), record["$array"])
        return float(record["$float"]) if "$float" in record else record

    with ThreadPoolExecutor(1) as hasher:
        try:
            record = json.loads(content(_CONTENT), object_hook=from_json)
        finally:  # a wrong checksum is the cause of any other error
            for name, checksum in found.items():
                if checksum.result() != checksums.text(name):
                    raise damaged(f"{name} does not match its checksum")
    if unread != [_HEADER]:
        raise damaged("it has members that are no part of the results")
    return Fields(record)


def _array(content: bytes, name: str) -> np.ndarray:
    """`np.load` would take the memory that the header asks for, before it looks at the rest."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.str not in _ARRAY_TYPES:
        raise damaged(f"{name} is not an array of plain numbers")
    flat = np.frombuffer(content, dtype, offset=stream.tell())
    # The layout is kept, as the last bits of a matrix product depend on it.
    return flat.reshape(shape, order="F" if by_column else "C").astype(dtype.newbyteorder("="))
