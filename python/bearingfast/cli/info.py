import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from bearingfast._text import visible
from bearingfast.cli.common import (
    BAD_INPUT,
    Channel,
    Decimal,
    Json,
    SampleRate,
    Scale,
    Unit,
    as_flags,
    complain,
    show,
)
from bearingfast.errors import BearingfastError

Summary = dict[str, Any]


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
    unit: Unit = None,
    scale: Scale = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For a manifest's dates.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a file's channels, with rate, unit, time and signs of trouble, or what a path holds."""
    reading = {"sample_rate": sample_rate, "channel": channel, "decimal": decimal}
    reading |= {"unit": unit, "scale": scale}
    results = []
    for path in paths:
        try:
            results.append({"path": str(path), **_describe(path, reading, date_order)})
        except BearingfastError as error:
            complain(error)
        else:
            if not as_json:
                show("\n".join(map(visible, _lines(results[-1]))))
    if as_json and results:
        show(json.dumps(results, indent=2))
    if len(results) < len(paths):
        raise typer.Exit(BAD_INPUT)


def _describe(path: Path, reading: dict[str, Any], date_order: str | None) -> Summary:
    from bearingfast.deploy.model_file import is_model_file, read_header
    from bearingfast.io.manifest import PREPROCESSED_MARKER, is_manifest, read_manifest
    from bearingfast.io.overview import overview

    if (path / PREPROCESSED_MARKER).is_file():
        return _describe_store(path)
    if path.is_file() and (path.suffix == ".safetensors" or is_model_file(path)):
        return {"kind": "model", **read_header(path)}
    if path.is_dir() or is_manifest(path):
        entries = read_manifest(path, date_order=date_order, **reading)
        labels = [entry.label for entry in entries]
        problems = {name: text for e in reversed(entries) for name, text in e.problems.items()}
        return {
            "kind": "data set",
            "recordings": len(entries),
            "recordings_per_label": dict(sorted(Counter(filter(None, labels)).items())),
            "points": len({e.point for e in entries if e.point}),
            "stated_units": sorted({e.unit for e in entries if e.unit}),
            "first_and_last_time": _span([e.time for e in entries if e.time is not None]),
            "stated_sample_rates": sorted({e.sample_rate for e in entries if e.sample_rate}),
            "conditions": len({e.condition for e in entries if e.condition}),
            "bearings": len({e.bearing_id for e in entries if e.bearing_id}),
            "missing_files": [e.name for e in entries if not e.path.is_file()],
            "problems": [text for name, text in problems.items() if name != "label" or any(labels)],
        }
    return {"kind": "recording", "channels": [asdict(c) for c in overview(path, **reading)]}


def _span(times: list[Any]) -> list[str]:
    """Empty where dates, dates with a zone and seconds are mixed, which have no order."""
    try:
        return [str(min(times)), str(max(times))]
    except (TypeError, ValueError):
        return []


def _describe_store(path: Path) -> Summary:
    from bearingfast.features.store import Store

    store = Store(path)
    settings, windows = store.settings, dict.fromkeys(store.classes, 0)
    for recording in store.recordings:
        windows[str(recording.label)] += recording.n_windows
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


def _lines(summary: Summary) -> Iterator[str]:
    yield f"{summary['path']}: {summary['kind']}"
    if summary["kind"] == "recording":
        for channel in summary["channels"]:
            yield f"  {channel['position']}  {channel['name']}: {_channel_line(channel)}"
            yield from (f"       {as_flags(trouble)}" for trouble in channel["troubles"])
        return
    for name, value in summary.items():
        if name not in ("path", "kind", "problems") and value:
            yield f"  {name.replace('_', ' ')}: {_plain(value)}"
    yield from (f"  {as_flags(problem)}" for problem in summary.get("problems", ()))


def _channel_line(channel: Summary) -> str:
    count, rate = channel["n_samples"], channel["sample_rate"]
    if count is None:
        return as_flags(channel["problem"] or "not measured; choose it with `channel`")
    timing = f" at {rate:.7g} Hz ({count / rate:.4g} s)" if rate else ", sample rate unknown"
    unit = channel["unit"] or channel["stated_unit"]
    levels = (f"{name} {channel[name]:.4g} {unit or ''}".strip() for name in ("rms", "peak"))
    taken = [f"taken {channel['time']}"] if channel["time"] else []
    return ", ".join([f"{count:,} samples{timing}", *levels, *taken])


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_plain(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return f"{value:.7g}" if isinstance(value, float) else str(value)
