"""Damaged files give a result or a considered error, and soon. `FUZZ_ROUNDS=100000` tries more."""

import io
import os
import random

import numpy as np
import pytest
from scipy.io import savemat

from bearingfast import BearingfastError, read_manifest
from bearingfast.io import read_channels

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
X = np.random.default_rng(0).normal(size=(80, 2)).round(3)
PIECES = [
    *(bytes([code]) for code in b'\0\n\r\t ,;.:"-+e#|[]\xff\x80\x0e\x0f'),
    *(b"NaN", b"1e308", b"1e-320", b"9" * 40, b"0", b" g", b" -> ", b"time", b"Total", b"Legend"),
    *(b"12:00:00", b"31/02/2024", b"X_Value", b"Channels", b"***Start_Special***", "²٣".encode()),
]


def table(header, row):
    return (header + "".join(row.format(i, i / 1e3, *x) for i, x in enumerate(X))).encode()


def mat(**options):
    cells = np.array([[1.0, 2], "ab"], dtype=object)
    savemat(
        file := io.BytesIO(), {"s": {"fs": "1000", "c": cells, "x": X[:12]}, "unit": "g"}, **options
    )
    return file.getvalue()


SEGMENT = table(
    "Channels\t2\nSamples\t80\t80\nDate\t2024/02/01\t2024/02/01\nTime\t10:00:00\t10:00:00\n"
    "X0\t0\t0\nDelta_X\t0.001000\t0.001000\n***End_of_Header***\nX_Value\ta\tb\tComment\n",
    "{1}\t{2}\t{3}\n",
)
SEEDS = {
    "a.csv": [
        table("Date: 2024-02-01 10:00\nfs = 1 kHz\nHeaders,n,time,x,y\n-,s,g,g\n", "{},{},{},{}\n"),
        table("Zeit;x (g);y\n", "{1};{2};{3};\n").replace(b".", b","),
        table("", "10:00:0{1:.3f} -> x:{2},y:{3} g\r\n"),
        table("# t x\n", "  {1:8.4f} {2} g\n"),
        table("fs=1000\n", "{2}\n"),
        table("fs=1000\n", "{2},"),
    ],
    "a.lvm": [b"LabVIEW Measurement\nSeparator\tTab\n***End_of_Header***\n" + SEGMENT * 2],
    "a.mat": [mat(), mat(do_compression=True)],
    "manifest.csv": [
        b"path,label,fs,rpm,time,unit,scale,repaired\n"
        b"a.csv,x,12 kHz,900-1500,13/02/2024 10:30 PM,g,0.5,yes\n"
        b'b.csv,y,"12,000",1480,2024-02-01T10:30:00+01:00,m/s2,1e-3,\n'
    ],
}


def damaged(raw, rng):
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        # Headers hold most of the structure.
        at = rng.randrange(1 + min(len(raw), rng.choice([300, len(raw)])))
        piece, span = rng.choice(PIECES), rng.choice([1, 1, 4, 40])
        raw = rng.choice(
            [
                raw[:at] + piece + raw[at:],
                raw[:at] + piece + raw[at + len(piece) :],
                raw[:at] + rng.randbytes(1) + raw[at + 1 :],
                raw[:at] + raw[at + span :],
                raw[:at] + raw[at : at + span] * rng.choice([2, 100]) + raw[at:],
                raw.replace(raw[at : at + 1] or b"\n", piece) if len(raw) < 10**4 else raw[:at],
                raw[:at] if rng.random() < 0.3 else raw,
            ]
        )
    return raw


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_damage_gives_a_result_or_a_considered_error(name, tmp_path):
    path, outcomes = tmp_path / name, set()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        path.write_bytes(damaged(rng.choice(SEEDS[name]), rng))
        try:
            if name == "manifest.csv":
                outcomes.add(bool(read_manifest(path)))
            else:
                outcomes.add(all(np.isfinite(own.signal).all() for own in read_channels(path)))
        except BearingfastError as error:
            # A cause is a failure that no check foresaw. In a MAT file, scipy's may remain.
            if error.__cause__ is not None and name != "a.mat":
                pytest.fail(f"seed {seed}: {error.__cause__!r}")
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
