import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from bearingfast.cli.common import BAD_INPUT, Channel, Decimal, Json, SampleRate, complain
from bearingfast.errors import BearingfastError

Facts = dict[str, Any]


def info(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Recordings, models, data sets or preprocessed folders."
        ),
    ],
    sample_rate: SampleRate = None,
    channel: Channel = None,
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Show a recording's channels, rate, length and signs of trouble, or what else a path holds."""
    reading = {"sample_rate": sample_rate, "channel": channel, "decimal": decimal}
    results = []
    for path in paths:
        try:
            results.append({"path": str(path), **_facts(path, reading)})
        except BearingfastError as error:
            complain(error)
        else:
            if not as_json:
                print(*_lines(results[-1]), sep="\n")
    if as_json and results:
        print(json.dumps(results, indent=2))
    if len(results) < len(paths):
        raise typer.Exit(BAD_INPUT)


def _facts(path: Path, reading: dict[str, Any]) -> Facts:
    from bearingfast.deploy.model_file import is_model_file, read_header
    from bearingfast.io.manifest import PREPROCESSED_MARKER, is_manifest, read_manifest
    from bearingfast.io.overview import overview

    if (path / PREPROCESSED_MARKER).is_file():
        return _store_facts(path)
    if path.is_file() and (path.suffix == ".safetensors" or is_model_file(path)):
        return {"kind": "model", **read_header(path)}
    if path.is_dir() or is_manifest(path):
        entries = read_manifest(path, **reading)
        return {
            "kind": "data set",
            "recordings": len(entries),
            "recordings_per_label": dict(sorted(Counter(e.label for e in entries).items())),
            "stated_sample_rates": sorted({e.sample_rate for e in entries if e.sample_rate}),
            "conditions": len({e.condition for e in entries if e.condition}),
            "bearings": len({e.bearing_id for e in entries if e.bearing_id}),
            "missing_files": [e.name for e in entries if not e.path.is_file()],
        }
    return {"kind": "recording", "channels": [asdict(c) for c in overview(path, **reading)]}


def _store_facts(path: Path) -> Facts:
    from bearingfast.features.store import Store

    store = Store(path)
    settings, windows = store.settings, dict.fromkeys(store.classes, 0)
    for recording in store.recordings:
        windows[recording.label] += recording.n_windows
    return {
        "kind": "preprocessed folder",
        "format_version": store.format_version,
        "recipe": settings.recipe,
        "sample_rate": settings.framing.sample_rate,
        "hop_length": settings.hop_length,
        "pipeline": asdict(settings.pipeline),
        "graph_neighbors": store.n_neighbors,
        "recordings": len(store.recordings),
        "windows": len(store),
        "windows_per_label": windows,
        "failed": store.failed,
    }


def _lines(facts: Facts) -> Iterator[str]:
    yield f"{facts['path']}: {facts['kind']}"
    if facts["kind"] == "recording":
        for channel in facts["channels"]:
            yield f"  {channel['position']}  {channel['name']}: {_summary(channel)}"
            yield from (f"       {trouble}" for trouble in channel["troubles"])
        return
    for name, value in facts.items():
        if name not in ("path", "kind") and value:
            yield f"  {name.replace('_', ' ')}: {_plain(value)}"


def _summary(channel: Facts) -> str:
    count, rate = channel["n_samples"], channel["sample_rate"]
    if count is None:
        return channel["problem"] or "not measured; choose it with --channel"
    timing = f" at {rate:.7g} Hz ({count / rate:.4g} s)" if rate else ", sample rate unknown"
    return f"{count:,} samples{timing}, rms {channel['rms']:.4g}, peak {channel['peak']:.4g}"


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_plain(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return f"{value:.7g}" if isinstance(value, float) else str(value)
