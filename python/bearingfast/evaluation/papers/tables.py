"""Results as tables of text, with the paper's figure beside ours."""

from dataclasses import dataclass
from statistics import mean, median, stdev

from bearingfast.evaluation.papers.results import Results
from bearingfast.evaluation.papers.spec import Cell, Experiment

MISSING = "-"


@dataclass(frozen=True)
class ResultTable:
    header: list[str]
    rows: list[list[str]]
    caption: str


def accuracies(cell: Cell, results: Results) -> list[float]:
    """One percentage per finished seed."""
    return [fit.accuracy[cell.target.name] for fit in results.of(cell.setting)]


def tables(experiment: Experiment, results: Results) -> list[ResultTable]:
    """The table of accuracies, then those of cost or convergence."""
    found = [_accuracy(experiment, results), _cost(experiment, results)]
    return [table for table in (*found, _convergence(experiment, results)) if table.rows]


def _accuracy(experiment: Experiment, results: Results) -> ResultTable:
    scores = {(cell.row, cell.column): accuracies(cell, results) for cell in experiment.cells}
    names = list(dict.fromkeys(row for row, _ in scores))
    header, rows = [experiment.row_title], [[name] for name in names]
    ranks = []
    for column in dict.fromkeys(column for _, column in scores):
        ours = [scores[name, column] for name in names]
        stated = [experiment.stated.get((name, column)) for name in names]
        if any(ours) or any(stated):
            header.append(column)
            for row, values in zip(rows, ours, strict=True):
                row.append(_spread(values))
        if any(stated):
            header.append("Paper" if experiment.comparable else "Paper (not comparable)")
            for row, figure in zip(rows, stated, strict=True):
                row.append(f"{figure:.2f}" if figure else MISSING)
        if experiment.stated and len(names) > 1 and all(ours):
            means = [round(mean(values), 2) for values in ours]
            tie = " (tied)" if means.count(means[0]) > 1 else ""
            ranks.append(f"{1 + sum(other > means[0] for other in means)}{tie} at {column}")

    counts = sorted({len(values) for values in scores.values() if values})
    if not counts:
        return ResultTable(header, rows, "Not measured.")
    seeds = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    caption = f"Test accuracy in percent, mean ± standard deviation. Seeds: {seeds}."
    if ranks:
        caption += f" The paper ranks {names[0]} first; here its rank is {', '.join(ranks)}."
    return ResultTable(header, rows, caption)


def _spread(values: list[float]) -> str:
    if len(values) > 1:
        return f"{mean(values):.2f} ± {stdev(values):.2f}"
    return f"{values[0]:.2f}" if values else MISSING


def _cost(experiment: Experiment, results: Results) -> ResultTable:
    rows = []
    for cell in experiment.showing("cost"):
        if fits := results.of(cell.setting):
            parameters, flops, seconds = experiment.stated_extras[cell.row]
            assert flops is not None
            rows.append(
                [
                    cell.row,
                    *(f"{count:,.0f}" for count in (fits[0].parameters, parameters)),
                    *(f"{count / 1e6:.1f}" for count in (fits[0].extras["flops"], flops)),
                    f"{median(fit.cpu_seconds for fit in fits):.1f}",
                    f"{seconds:.0f}",
                ]
            )
    return ResultTable(
        ["Model", "Parameters", "Paper", "MFLOPs", "Paper", "Training (CPU s)", "Paper (s)"],
        rows,
        "At the smallest share. FLOPs are the network's, for one window. Our time is the median "
        "CPU time of a fit, features included; the paper's is from another machine.",
    )


def _convergence(experiment: Experiment, results: Results) -> ResultTable:
    rows = []
    for cell in experiment.showing("convergence"):
        if fits := results.of(cell.setting):
            loss, epochs = experiment.stated_extras.get(cell.row, (None, None))
            rows.append(
                [
                    cell.row,
                    f"{mean(fit.final_loss for fit in fits):.2f}",
                    f"{loss:.2f}" if loss else MISSING,
                    f"{median(fit.settled_epoch for fit in fits):.0f}",
                    f"{epochs:.0f}" if epochs else MISSING,
                ]
            )
    return ResultTable(
        [experiment.row_title, "Final training loss", "Paper", "Epochs to converge", "Paper"],
        rows,
        "A fit has converged once its training accuracy stays within one point of its last value. "
        "The paper gives no rule.",
    )
