"""What an experiment is: a table whose cells each name a fit and a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bearingfast.errors import BearingfastError
from bearingfast.evaluation.papers.protocols import Sampling

Extra = Literal["curves", "confusion", "stages", "cost", "convergence", "row curves"]


@dataclass(frozen=True)
class Setting:
    """One fit, but for its seed. Experiments that name the same setting share the fit."""

    model: str
    dataset: str
    condition: str
    share: int
    """The percentage of the available windows that train."""
    change: tuple[str, Any] | None = None
    """A field of the paper's recipe, and the value that replaces it."""
    snr_db: int | None = None
    """White noise in the training windows."""

    @property
    def name(self) -> str:
        change = " {}={}".format(*self.change) if self.change else ""
        noise = "" if self.snr_db is None else f" {self.snr_db}dB"
        return f"{self.model} {self.dataset} {self.condition} {self.share}%{change}{noise}"


@dataclass(frozen=True)
class Target:
    """What a fit is scored on: its test windows, those in noise, or all of another condition."""

    condition: str | None = None
    snr_db: int | None = None

    @property
    def name(self) -> str:
        return self.condition or ("test" if self.snr_db is None else f"test {self.snr_db}dB")


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    setting: Setting
    target: Target = Target()


@dataclass(frozen=True)
class Experiment:
    """One table of accuracies. Its first row is the paper's own choice."""

    name: str
    title: str
    note: str
    cells: list[Cell]
    stated: Mapping[tuple[str, str], float]
    """The paper's accuracy in percent, by row and column, where its text gives one."""
    extras: tuple[Extra, ...] = ()
    stated_extras: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    """By row: parameters, FLOPs and seconds for "cost"; loss and epochs for "convergence"."""
    row_title: str = "Model"
    comparable: bool = True

    def smallest(self) -> list[Cell]:
        """The cells at the smallest training share."""
        share = min(cell.setting.share for cell in self.cells)
        return [cell for cell in self.cells if cell.setting.share == share]

    def showing(self, extra: Extra) -> list[Cell]:
        """The cells for which `extra` is shown."""
        if extra not in self.extras:
            return []
        return self.cells[:1] if extra in ("curves", "confusion", "stages") else self.smallest()


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    protocols: Mapping[str, Sampling]
    experiments: list[Experiment]

    def choose(self, names: Sequence[str]) -> list[Experiment]:
        """The experiments of these names, or all of them if there are none."""
        known = [experiment.name for experiment in self.experiments]
        if unknown := [name for name in names if name not in known]:
            raise BearingfastError(
                f"{self.name} has no experiment {unknown[0]!r}; choose from {', '.join(known)}"
            )
        return [each for each in self.experiments if not names or each.name in names]

    def targets(self, setting: Setting) -> list[Target]:
        """All that any experiment scores `setting` on, so that a fit never has to be repeated."""
        cells = (cell for experiment in self.experiments for cell in experiment.cells)
        wanted = (cell.target for cell in cells if cell.setting == setting)
        return list(dict.fromkeys([Target(), *wanted]))

    def extras(self, setting: Setting) -> set[Extra]:
        """All that any experiment shows of `setting` beside its accuracy."""
        return {
            extra
            for experiment in self.experiments
            for extra in experiment.extras
            if any(cell.setting == setting for cell in experiment.showing(extra))
        }
