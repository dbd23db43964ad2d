"""What MkDocs builds: the repository's pages where they lie, and a reference from the docstrings.

The site keeps the repository's layout, so a link that works in one works in the other.
"""

import re
from collections import defaultdict
from pathlib import Path

import griffe
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = "bearingfast"

# Public, beside the names in `bearingfast.__all__`. A module stands for all that it documents.
DEEP_NAMES = [
    "datasets.downloads.fetch",
    "datasets.plant.simulate_plant",
    "datasets.plant.write_route",
    "datasets.simulator.simulate",
    "datasets.simulator.simulate_tach",
    "deploy.export.export_onnx",
    "evaluation.holdout.train",
    "evaluation.protocols.Protocol",
    "evaluation.protocols.evaluate",
    "features.corpus.load_corpus",
    "features.pipeline.Pipeline",
    "features.preprocess.preprocess",
    "features.store.Store",
    "features.torch_data.WindowDataset",
    "history.write_csv",
    "io.arrays.from_arrays",
    "io.quality.troubles",
    "io.read_channels",
    "models.table",
    "physics.catalogue.read_catalogue",
    "physics.levels.measure_levels",
    "physics.measurements.Spectrum",
    "physics.measurements.is_stopped",
    "report.plots",
    "report.signal_plots",
    "report.trend.trend_page",
    "training.prediction.predict_recording",
    "training.recipes.Recipe",
]
TITLES = {
    "dsp": "Kernels",
    "io": "Files and recordings",
    "physics": "Diagnosis",
    "history": "Trends",
    "training": "Training",
    "deploy": "Running a model",
    "evaluation": "Evaluation",
    "features": "Features and preprocessing",
    "datasets": "Data sets and the simulator",
    "models": "Networks",
    "report": "Plots",
    "errors": "Errors",
}


def on_files(files, config):
    readme = ROOT / "README.md"
    # The README's table of the manual gives the order, and any page that it lacks comes after.
    table = [path for path in linked(readme, r"^\|.*") if path.suffix == ".md"]
    rest = [*sorted((ROOT / "docs").rglob("*.md")), ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
    pages = list(dict.fromkeys([readme, *table, *rest]))
    attached = {path for page in pages for path in linked(page)} - set(pages)

    def copied(path):
        return File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, False)

    generated = [
        File.generated(config, f"reference/{name}.md", content=text) for name, text in reference()
    ]
    manual = [copied(page) for page in pages]
    config.nav = [file.src_uri for file in manual]
    config.nav.append({"Reference": [file.src_uri for file in generated]})
    theme = [file for file in files if file.src_dir != config.docs_dir]
    return Files([*theme, *manual, *generated, *map(copied, sorted(attached))])


def linked(page, lines=r"^.*"):
    """The files that the matching `lines` of a page link to or show."""
    text = "\n".join(re.findall(lines, page.read_text("utf-8"), re.M))
    targets = re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', text)
    return [path for target in targets if (path := (page.parent / target).resolve()).is_file()]


def reference():
    """The name and the text of a page for each subpackage with public names."""
    package = griffe.load(PACKAGE, search_paths=[ROOT / "python"], allow_inspection=False)
    public = {f"{PACKAGE}.{name}": package[name] for name in (*package.exports, *DEEP_NAMES)}
    # What they return is public too, and so are the objects that such a result holds.
    results = [found for item in public.values() for found in classes_in(item, "function")]
    parts = [found for item in results for found in classes_in(item, "attribute")]
    seen, pages = set(), defaultdict(list)
    for path, item in [*public.items(), *((item.path, item) for item in results + parts)]:
        if item.canonical_path not in seen:
            seen.add(item.canonical_path)
            pages[item.canonical_path.split(".")[1]].append(f"::: {path}\n")
    for name in sorted(pages, key=list(TITLES).index):
        yield name, "\n".join([f"# {TITLES[name]}\n", *pages[name]])


def classes_in(item, kind):
    """Our classes in the type of a function, or of a class's public members of one kind."""
    for member in item.all_members.values() if item.is_class else [item]:
        if member.is_kind(kind) and member.name.strip("_") == member.name:
            parts = (
                member.annotation.iterate(flat=True)
                if isinstance(member.annotation, griffe.Expr)
                else []
            )
            for path in (
                part.canonical_path for part in parts if isinstance(part, griffe.ExprName)
            ):
                own = path.startswith(f"{PACKAGE}.") and "._" not in path
                if own and (found := item.modules_collection[path]).is_class:
                    yield found
