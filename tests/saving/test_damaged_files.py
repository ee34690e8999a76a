import contextlib
import copy
import io
import pickle
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from saving.cases import DATA, FITS, NEW, exactly, fitted
from saving.files import repack, unpack

from rfprobit import InputError, load

N_TRIALS = 30
ODD_VALUES = [None, True, -1, 0, 1, 3, 2**31, 10**30, 0.5, {"$float": "nan"}, "", "date", [], {}]


def places(node):
    """Each container in the JSON with each of its keys."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def alter_a_field(record, arrays, rng):
    every = list(places(record))
    (owner, key), (other, its_key) = (every[k] for k in rng.integers(len(every), size=2))
    match rng.integers(4):
        case 0:
            del owner[key]
        case 1:
            owner[key] = copy.deepcopy(other[its_key])
        case _:
            owner[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


def alter_an_array(record, arrays, rng):
    name = rng.choice([name for name, array in arrays.items() if array.size])
    array = arrays[name]
    match rng.integers(6):
        case 0:
            arrays[name] = [array[1:], array[..., None], array.T, array > 0][rng.integers(4)]
        case 1:
            rng.shuffle(array)
        case 2 if array.dtype.kind == "f":
            array.flat[rng.integers(array.size)] = rng.choice([np.nan, np.inf, -np.inf, -1e30, 0])
        case _:
            bits = array.reshape(-1).view(np.uint8)
            bits[rng.integers(len(bits))] ^= 1 << rng.integers(8)


def use(path, data):
    res = load(path, data)
    res.predict(NEW)
    res.summary()
    _ = (res.leaves, res.tree_text(), res.to_stata()) if hasattr(res, "nodes") else res.tuning
    if "n_trees" in res.settings:
        res.tree(0)
    if data is not None and not hasattr(res, "weights"):  # a stack would be fitted afresh
        res.predict()


@pytest.mark.parametrize("name", FITS)
def test_altered_content_with_matching_checksums_gives_results_or_our_error(name, saved, path):
    original, n_refused = unpack(saved(name)), 0
    for seed in range(N_TRIALS):
        record, arrays = copy.deepcopy(original)
        (alter_a_field, alter_an_array)[seed % 2](record, arrays, np.random.default_rng(seed))
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                use(repack(path, record, arrays), DATA if seed % 5 == 0 else None)
        except InputError:
            n_refused += 1
    assert 0 < n_refused < N_TRIALS


def test_a_truncated_file_is_refused(saved, path):
    content = saved("probit").read_bytes()
    for size in [0, 1, len(content) - 1, *np.random.default_rng(0).integers(len(content), size=40)]:
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"truncated|not a file that"):
            load(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(saved, path):
    content, rng = saved("regression tree").read_bytes(), np.random.default_rng(0)
    expected = exactly(fitted("regression tree").predict(NEW))
    for place in rng.integers(len(content), size=5 * N_TRIALS):
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        with contextlib.suppress(InputError):
            assert exactly(load(path).predict(NEW)) == expected


def test_an_edit_without_its_checksum_is_refused(saved, path):
    with zipfile.ZipFile(saved("probit")) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"logit"', b'"probit"'))
    with pytest.raises(InputError, match=r"results\.json does not match its checksum"):
        load(path)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("trees/left", lambda a: np.put(a, 0, 2**32 - 1), "outside its tree"),
        ("trees/left", lambda a: np.put(a, np.flatnonzero(a)[1], 1), "before its parent"),
        ("trees/left", lambda a: np.put(a, 0, 2), "no parent, or with several"),
        ("trees/column", lambda a: np.put(a, 0, 3), "column that does not exist"),
        ("trees/column", lambda a: a.fill(1), "right_levels must be"),
        ("trees/threshold", lambda a: np.put(a, 0, np.nan), "not a number"),
        ("trees/tree_sizes", lambda a: np.put(a, 0, 2**62), "do not add up"),
        ("trees/batch_sizes", lambda a: np.put(a, 0, 0), "do not add up"),
        ("values", lambda a: np.put(a, -1, 3), "class that does not exist"),
    ],
)
def test_each_index_that_a_kernel_follows_is_checked(member, change, message, saved, path):
    record, arrays = unpack(saved("classification forest"))
    change(arrays[f"arrays/fit/{member}.npy"])
    with pytest.raises(InputError, match=message):
        load(repack(path, record, arrays))


def test_a_level_cannot_be_multiplied_out_of_its_set(saved, path):
    record, arrays = unpack(saved("classification forest"))
    age, region, _ = record["sample"]["splitting"]["columns"]
    region["factors"] += age["factors"]
    with pytest.raises(InputError, match="no valid product"):
        load(repack(path, record, arrays))


def test_sizes_in_headers_take_no_memory(saved, path):
    (record, arrays), header = unpack(saved("probit")), io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2**28, 1)}
    np.lib.format.write_array_header_1_0(header, claim)
    content = bytearray(saved("probit").read_bytes())
    entry = content.rindex(b"PK\x01\x02")
    content[entry + 20 : entry + 28] = (2**31 - 1).to_bytes(4, "little") * 2
    path.with_name("zip").write_bytes(content)
    repack(path, record, arrays | {"arrays/fit/values.npy": header.getvalue()})
    tracemalloc.start()
    for damaged in (path, path.with_name("zip")):
        with pytest.raises(InputError, match="damaged"):
            load(damaged)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_an_array_of_pickled_objects_is_not_opened(saved, path):
    record, arrays = unpack(saved("probit"))
    arrays["arrays/fit/values.npy"] = np.array([{}, None])
    with pytest.raises(InputError, match="not an array of plain numbers"):
        load(repack(path, record, arrays))


def test_newer_and_foreign_files_are_named_as_such(saved, path):
    record, arrays = unpack(saved("probit"))
    with pytest.raises(InputError, match="version 3, from a newer rfprobit"):
        load(repack(path, record, arrays, version=3))
    with pytest.raises(InputError, match="does not know"):
        load(repack(path, record | {"kind": "neural probit"}, arrays))
    npz = io.BytesIO()
    np.savez(npz, a=np.ones(3))
    for content in (npz.getvalue(), pickle.dumps({}), b"age,income\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="is not a file that rfprobit's save"):
            load(path)
    with pytest.raises(FileNotFoundError):
        load(path.with_name("absent"))
    with pytest.raises(InputError, match="path must be"):
        load(3)
