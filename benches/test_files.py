"""Reading and preprocessing beside what users would write: `pytest benches/test_files.py -s`."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile
from scipy import fft, io, ndimage, signal

import bearingfast as bf
from bearingfast.features.preprocess import preprocess

N_ROWS = 10_000_000
TABLES = {
    "one column": (["x"], {}),
    "time and signal": (["time", "x"], {}),
    "time and three axes": (["time", "w", "x", "y"], {"separator": ";", "decimal_comma": True}),
}


def seconds(function, *args):
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


@pytest.mark.parametrize("table", TABLES)
def test_ten_million_rows_of_csv(table, benchmark, tmp_path):
    names, style = TABLES[table]
    rng, path = np.random.default_rng(0), tmp_path / "long.csv"
    columns = {name: rng.normal(size=N_ROWS) for name in names}
    if "time" in names:
        columns["time"] = np.arange(N_ROWS) / 25600
    pl.DataFrame(columns).write_csv(path, float_precision=7, **style)

    def ours():
        return bf.read(path, sample_rate=25600, channel="x").signal

    def polars(wanted=None):
        schema = dict.fromkeys(names, pl.Float64)
        return pl.read_csv(path, schema=schema, columns=wanted, **style)["x"].to_numpy()

    np.testing.assert_array_equal(ours(), polars())
    benchmark.pedantic(ours, rounds=9)
    whole = min(seconds(polars) for _ in range(9))
    used = [name for name in names if name in ("time", "x")]
    chosen = whole if used == names else min(seconds(polars, used) for _ in range(9))
    path.unlink()
    best = benchmark.stats["min"]
    print(f"\n{table}: {best:.3f} s; polars {whole:.3f} s, or {chosen:.3f} s for {used} alone")
    assert best <= 1.3 * whole


SHORT = {
    "a.wav": (lambda path, x: soundfile.write(path, x, 12000), soundfile.read),
    "a.npy": (np.save, np.load),
    "a.mat": (lambda path, x: io.savemat(path, {"x": x}), io.loadmat),
    "a.csv": (lambda path, x: np.savetxt(path, x, "%.7f"), np.loadtxt),
}


@pytest.mark.parametrize("name", SHORT)
def test_one_second_at_12_khz(name, benchmark, tmp_path):
    write, load = SHORT[name]
    write(path := tmp_path / name, np.random.default_rng(0).normal(size=12000) / 8)
    benchmark.pedantic(bf.read, (path,), {"sample_rate": 12000}, rounds=200, warmup_rounds=1)
    bare, best = min(seconds(load, path) for _ in range(200)), benchmark.stats["min"]
    print(f"\n{name}: {best * 1e3:.2f} ms; its library alone {bare * 1e3:.2f} ms")
    assert best <= bare + 1e-3


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_an_hour_of_wav_costs_little_beyond_its_samples(benchmark, tmp_path):
    minute = np.random.default_rng(0).integers(-9000, 9000, 60 * 51200, np.int16)
    with soundfile.SoundFile(path := tmp_path / "hour.wav", "w", 51200, 1, "PCM_16") as sound:
        for _ in range(60):
            sound.write(minute)
    code = (
        "import sys, bearingfast as bf; bf.read(sys.argv[1], unit='g', scale=50); "
        "print(next(s for s in open('/proc/self/status') if 'VmHWM' in s).split()[1])"
    )
    command = [sys.executable, "-c", code, path]
    peak = int(benchmark.pedantic(subprocess.check_output, (command,), rounds=3)) * 1024 / 1e6
    path.unlink()
    samples = 60 * minute.size * 4 / 1e6
    print(f"\n{benchmark.stats['min']:.2f} s, {peak:.0f} MB for {samples:.0f} MB of samples")
    assert peak <= samples + 80


def usual_script(entries, out, recipe):
    """scipy for the files and spectra, and the fastest other package for VMD."""
    from fast_vmdpy import VMD

    for number, entry in enumerate(entries):
        x = io.loadmat(entry.path)[entry.channel].ravel()
        windows = np.lib.stride_tricks.sliding_window_view(x, 1024)[::256]
        if recipe == "paper":
            low = windows.min(axis=1, keepdims=True)
            scaled = (windows - low) / np.ptp(windows, axis=1, keepdims=True)
            spectra = np.abs(fft.rfft(scaled))[:, :512]
        else:
            scaled = fft.irfft(fft.rfft(windows)[:, :460], 1024)
            scaled -= scaled.mean(axis=1, keepdims=True)
            scaled /= scaled.std(axis=1, keepdims=True)
            power = np.abs(fft.rfft(scaled * signal.windows.tukey(1024, 0.1))[:, :460]) ** 2
            power = ndimage.gaussian_filter1d(power, 1.5, mode="mirror", radius=4)
            spectra = np.log(power + 1e-4 * power.mean(axis=1, keepdims=True))
            spectra -= spectra.mean(axis=1, keepdims=True)
        modes = []
        for window in scaled:
            found, _, centres = VMD(window, 2000, 0, 4, False, 1, 1e-7)
            modes.append(found[np.argsort(centres[-1])])
        for kind, array in {"windows": windows, "modes": modes, "spectra": spectra}.items():
            np.save(out / f"{number}-{kind}.npy", np.asarray(array, np.float32))


@pytest.mark.parametrize("recipe", ["robust", "paper"])
def test_from_files_to_shards(recipe, benchmark, data, tmp_path):
    pytest.importorskip("fast_vmdpy")
    entries = [entry for entry in bf.read_manifest(data / "cwru") if entry.sample_rate == 12000]
    entries, out = entries[::8], tmp_path / "ours"
    result = benchmark.pedantic(
        lambda: preprocess(entries, out, recipe=recipe),
        setup=lambda: shutil.rmtree(out, ignore_errors=True),
        rounds=7,
    )
    theirs = seconds(usual_script, entries, tmp_path, recipe)
    for kind, tolerance in {"windows": 1e-7, "modes": 2e-3, "spectra": 1e-2}.items():
        ours = np.concatenate([getattr(r, kind)() for r in result.store.recordings])
        usual = np.concatenate([np.load(tmp_path / f"{i}-{kind}.npy") for i in range(len(entries))])
        error, size = (np.linalg.norm(a.reshape(len(a), -1), axis=1) for a in (ours - usual, usual))
        assert np.median(error / size) <= tolerance
    median = benchmark.stats["median"]
    print(f"\n{recipe}, {len(result.store)} windows: {median:.3f} s; the script {theirs:.1f} s")
    assert theirs >= 80 * median


def run_command(*arguments):
    """The command's peak memory in MB, which the command's own process reports."""
    report = "print(next(s for s in open('/proc/self/status') if 'VmHWM' in s).split()[1])"
    code = (
        f"import atexit; atexit.register(lambda: {report}); import bearingfast.cli as c; c.main()"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    summary, kilobytes = done.stdout.decode().splitlines()
    return summary.partition(": ")[2], int(kilobytes) / 1024


def measure(benchmark, manifest, out):
    arguments = ("preprocess", manifest, "--out", out)
    summary, peak = benchmark.pedantic(run_command, arguments, rounds=1)
    size = sum(path.stat().st_size for path in out.rglob("*")) / 1e9
    shutil.rmtree(out)
    print(f"\n{summary}: {benchmark.stats['min']:.1f} s, {peak:.0f} MB, {size:.1f} GB written")
    assert peak < 1000


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
class TestMemory:
    @pytest.mark.parametrize("copies", [1, 10])
    def test_many_recordings(self, copies, benchmark, data, tmp_path):
        sets = ("cwru", "uestc", "spectraquest")
        entries = [entry for name in sets for entry in bf.read_manifest(data / name)]
        rows = []
        for number, entry in enumerate(entries * copies):
            # Another comment in each header, since identical files would share their shards.
            copy = replace(entry, path=tmp_path / f"{number}.mat")
            copy.path.write_bytes(
                f"MATLAB 5.0 {number}".ljust(116).encode() + entry.path.read_bytes()[116:]
            )
            rows.append((copy.path.name, copy.label, copy.sample_rate, copy.channel))
        table = pl.DataFrame(rows, ["path", "label", "sample_rate", "channel"], orient="row")
        table.write_csv(tmp_path / "manifest.csv")
        measure(benchmark, tmp_path / "manifest.csv", tmp_path / "out")

    def test_one_recording_of_2_gb(self, benchmark, tmp_path):
        samples = np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.float64, (2**28,))
        samples.reshape(256, -1)[:] = np.random.default_rng(0).normal(size=2**20)
        del samples
        (tmp_path / "manifest.csv").write_text("path,label,sample_rate\nlong.npy,normal,192000\n")
        measure(benchmark, tmp_path / "manifest.csv", tmp_path / "out")
        (tmp_path / "long.npy").unlink()
