"""Any file gives a result or an InputError. DUBIO_FUZZ multiplies the number of trials."""

import io
import json
import os
import random
import re
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

from dubio import LabelAuditor, OpenSetClassifier, load, read_spectra, read_table, save
from dubio._errors import InputError
from dubio.features._training import encode_training

pytestmark = pytest.mark.filterwarnings("ignore")

EFFORT = int(os.environ.get("DUBIO_FUZZ", "1"))
RELEASED = Path(__file__).parents[1] / "released" / "1.0.0"
WORDS = "label Total inf 1e999 -999 1.234 <5 9999999999999999999999 ² ٣ nm ##"
PIECES = [*(bytes([byte]) for byte in b"\n\r\t ,;|\"'#%{}?=.-\0\xff"), *WORDS.encode().split()]
TABLE = pl.DataFrame(
    {"label": ["oak", "elm"] * 4, "x": np.arange(8) / 4, "n": range(8), "bark": list("uv") * 4}
)
POINTS = [(400 + 2 * k, k * k % 41 / 8) for k in range(40)]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


FILES = {
    "comma.csv": TABLE.write_csv(),
    "semicolon.csv": "Run 7\n\n" + TABLE.write_csv(separator=";", decimal_comma=True) + "Total;7;28;\n",
    "spaces.txt": TABLE.write_csv(separator=" ", include_header=False),
    "turned.csv": TABLE.transpose(include_header=True).write_csv(),
    "orange.tab": TABLE.write_csv(separator="\t").replace("\n", "\nd\tc\tc\td\nclass\t\tmeta\t\n", 1),
    "weka.arff": "@relation r\n@attribute x real\n@attribute k {a,'b c'}\n@data\n1.5,a\n?,'b c'\n{0 2}\n",
    "spectrum.txt": "".join(f"{x}\t{y}\n" for x, y in POINTS),
    "export.csv": "Wavelength,Dark,Intensity\n" + "".join(f"{x},{y / 9},{y}\n" for x, y in POINTS),
    "spectra.csv": "nm,a,b,c\n" + "".join(f"{x},{y},{2 * y},{-y}\n" for x, y in POINTS),
    "spectrum.jdx": "##TITLE=t\n##JCAMP-DX=4.24\n##XFACTOR=1\n##YFACTOR=0.5\n##FIRSTX=1\n##LASTX=6\n"
    "##NPOINTS=6\n##XYDATA=(X++(Y..Y))\n1A0KT\n3A4%lR\n6B0\n##END=\n",
    "spectrum.spc": struct.pack("<BBxbIddI", 4, 0x4B, 5, 9, 1, 9, 2).ljust(512, b"\0") + bytes(range(136)),
    "matrix.mat": written(lambda file: savemat(file, {"X": np.eye(4), "label": list("abab")})),
    "matrix.npy": written(lambda file: np.save(file, np.eye(4))),
    "book.xlsx": written(TABLE.write_excel),
}


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        parts = re.split(rng.choice([rb"(?<=\n)", rb"\b", rb"(?s)(?<=.)"]), data)
        k = rng.randrange(len(parts))
        piece = rng.choice([*PIECES, rng.randbytes(1), rng.choice(parts)])
        parts[k : rng.choice([k, k + 1, k + 1, k + 1, len(parts)])] = rng.choice([[], [piece], [piece]])
        data = b"".join(parts)
    return data


def rezipped(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
        entries = {name: old.read(name) for name in old.namelist()}
        change(entries)
        for name, content in entries.items():
            new.writestr(name, content)
    return copy.getvalue()


def trials(n, attempt):
    """How many of them gave a result."""
    n_results = 0
    for seed in range(n * EFFORT):
        try:
            with suppress(InputError):
                attempt(random.Random(seed))
                n_results += 1
        except BaseException as error:  # a panic in Rust is no Exception
            error.add_note(f"with seed {seed}")
            raise
    return n_results


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_table_or_spectrum(tmp_path, name):
    data, path = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode(), tmp_path / name
    if name.endswith(".jdx"):
        pytest.importorskip("openreadout")

    def attempt(rng):
        def change_xml(entries):
            member = rng.choice(["xl/worksheets/sheet1.xml"] * 6 + list(entries))
            entries[member] = mutated(entries[member], rng)

        path.write_bytes(rezipped(data, change_xml) if name.endswith(".xlsx") else mutated(data, rng))
        with suppress(InputError):
            read_spectra(path)
        options = [{"header": rng.randrange(4)}, {"samples_in_columns": True}, {"decimal": ",", "missing": 1}]
        frame = read_table(path, **rng.choice([{}, {}, {}, *options]))
        assert frame.height
        with suppress(InputError):
            assert np.isfinite(encode_training(frame, np.arange(len(frame)) % 2).X).all()

    path.write_bytes(data)
    assert read_table(path).height
    trials(10, attempt)


def change_array(entries, rng):
    name = rng.choice([name for name in entries if name.endswith(".npy")])
    array = np.load(io.BytesIO(entries[name]))
    choices = [array[:-1], array[..., :0], array[None], array.astype(str), np.zeros_like(array), array[::-1]]
    entries[name] = written(lambda file: np.save(file, rng.choice([*choices, np.full(array.shape, 10**6)])))


def change_manifest(entries, rng):
    node = manifest = json.loads(entries["dubio-model.json"])
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key]) or rng.random() < 0.1:
            break
        node = node[key]
    node[key] = rng.choice([None, -1, 0, 10**30, 0.5, "nan", "x", [], {}, True, {"array": "arrays/1.npy"}])
    if rng.random() < 0.2:
        del node[key]
    entries["dubio-model.json"] = json.dumps(manifest)


@pytest.mark.parametrize("kind", [LabelAuditor, OpenSetClassifier])
@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_model(tmp_path, kind, version):
    batch, path = pl.read_parquet(RELEASED / "spectra-batch.parquet")[:12], tmp_path / "model"
    data = (source := RELEASED / f"spectra-{kind.__name__}.dubio").read_bytes()
    if version == 2:
        save(load(source), path)
        data = path.read_bytes()

    def attempt(rng):
        path.write_bytes(
            rezipped(data, lambda entries: rng.choice([change_array, change_manifest])(entries, rng))
        )
        model = load(path)
        assert len(model.predict(batch)) == len(batch)
        (model if isinstance(model, LabelAuditor) else model.discover(batch)).to_frame()

    assert trials(15, attempt) < 15 * EFFORT
