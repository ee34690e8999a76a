"""Open a saved file, and write it again with its checksums made to match."""

import hashlib
import io
import json
import zipfile

import numpy as np


def unpack(path):
    """The JSON, and the arrays by their members' names."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in names}
        return json.loads(archive.read("results.json")), arrays


def as_npy(array):
    if isinstance(array, bytes):
        return array
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def repack(path, record, arrays, **header):
    members = {name: as_npy(array) for name, array in arrays.items()}
    members["results.json"] = json.dumps(record).encode()
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    header = {"format": "rfprobit", "version": 1, "sha256": checksums} | header
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    return path
