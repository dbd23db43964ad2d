"""`FaultClassifier`, a scikit-learn estimator on raw windows."""

import copy
import math
from dataclasses import asdict, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

from bearingfast._files import StrPath
from bearingfast.deploy.graph import Graph
from bearingfast.deploy.model_file import ModelFile, blaming, read_model, write_model
from bearingfast.deploy.predictor import FAMILIAR_SHARE, Runner, TrainedModel, as_windows
from bearingfast.dsp.resample import PASSBAND
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import PIPELINES, speeds_of
from bearingfast.features.windows import check_frame_length
from bearingfast.models.blocks import Inputs
from bearingfast.models.table import ARCHITECTURES
from bearingfast.models.whole import Voter, WholeModel, network_inputs
from bearingfast.training.featurize import as_tensors
from bearingfast.training.fitting import fit_model, restore_model
from bearingfast.training.labelled import as_examples, classes_of, without_silence
from bearingfast.training.loop import Progress
from bearingfast.training.recipes import NEAREST, Recipe, get_recipe
from bearingfast.training.runners import TorchRunner, make_graph


class _NotFitted(BearingfastError, NotFittedError):
    pass


class FaultClassifier(TrainedModel, ClassifierMixin, BaseEstimator):
    """Learns a bearing's states from raw windows. It is a scikit-learn estimator.

    Args:
        model: "tgcfn", "dck-cam-tcn", one of their ablations or rivals, or "nearest".
        recipe: "robust", "paper", or a `Recipe`.
        seed: The same seed and data give the same model.
        sample_rate: The windows' rate in Hz. Without it the model predicts arrays but refuses
            files. With it, the robust recipe ignores the top tenth of the band, so that
            recordings resampled from a higher rate look like the training data.
        device: Where to train, such as "cpu" or "cuda:1". By default a GPU that works, or else
            the CPU. Prediction always runs on the CPU.

    Examples:
        >>> import bearingfast as bf
        >>> from bearingfast.datasets.simulator import simulate
        >>> healthy, faulty = bf.frame(simulate()), bf.frame(simulate("outer", seed=1))
        >>> labels = ["normal"] * len(healthy) + ["outer"] * len(faulty)
        >>> clf = bf.FaultClassifier("nearest", sample_rate=12000).fit([*healthy, *faulty], labels)
        >>> clf.predict(bf.frame(simulate("outer", seed=2))[:2]).tolist()
        ['outer', 'outer']
    """

    def __init__(
        self,
        model: str = "tgcfn",
        recipe: str | Recipe = "robust",
        seed: int = 0,
        sample_rate: float | None = None,
        device: str | None = None,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.seed = seed
        self.sample_rate = sample_rate
        self.device = device

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        rpm: ArrayLike | None = None,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        modes: NDArray[np.float32] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train from scratch. Every class weighs the same, however many windows it has.

        Args:
            X: Raw windows in any unit, shape `(n_windows, length)`, of 64 to 65,536 samples.
            y: A text or a number for each window, of 2 to 256 classes.
            rpm: The shaft speed, or one per window with NaN where it is unknown. A model that has
                it here can use it in prediction, to carry over to other speeds.
            validation: Windows and labels whose loss `history_` records; they change nothing.
            modes: The windows' VMD modes, if stored. Only a recipe without augmentation uses them.
            progress: Called with the steps done and their total.

        Returns:
            This classifier, fitted.

        Raises:
            BearingfastError: An argument or a setting is outside these bounds.
        """
        windows = as_windows(X)
        recipe = self._resolve_recipe(windows.shape[1])
        classes = classes_of(y, len(windows))
        expected = (len(windows), recipe.pipeline.n_modes, windows.shape[1])
        if modes is not None and modes.shape != expected:
            raise BearingfastError(f"modes must have the shape {expected}, not {modes.shape}")
        speeds = speeds_of(rpm, len(windows))
        examples = replace(
            as_examples(windows, y, classes),
            modes=modes,
            rpm=None if np.isnan(speeds).all() else speeds,
        )
        watched = None
        if validation is not None:
            watched = as_examples(
                as_windows(validation[0], windows.shape[1]), validation[1], classes
            )
        whole, self.history_ = fit_model(
            self.model,
            recipe,
            without_silence(examples, classes),
            seed=self.seed,
            validation=watched,
            progress=progress,
            device=self.device,
        )
        training = asdict(recipe)
        header = {
            "architecture": self.model,
            "classes": classes.tolist(),
            "sample_rate": None if self.sample_rate is None else float(self.sample_rate),
            "recipe": training.pop("name"),
            "pipeline": training.pop("pipeline"),
            "seed": int(self.seed),
            "training": training,
            "familiar_share": FAMILIAR_SHARE,
        }
        self._hold(header, whole)
        return self

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        rpm: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The share of the windows `X` for which `predict` gives the label in `y`."""
        return float(accuracy_score(y, self.predict(X, rpm), sample_weight=sample_weight))

    def save(self, path: StrPath) -> None:
        """Write everything that the answers depend on to one file, replacing any that is there."""
        graph = self.graph()
        write_model(path, replace(self._stored, graph=graph.content if graph else None))

    def graph(self) -> Graph | None:
        """The whole model in ONNX, or None if its network cannot be exported."""
        self.check_fitted()
        if not isinstance(self._runner, Graph):
            self._runner = (
                make_graph(self.whole_, self._stored.header, patient=True) or self._runner
            )
        return super().graph()

    def only(self, voter: Voter) -> Self:
        """A copy in which the "network" or the "experts" answer alone, to measure them."""
        alone, whole = copy.copy(self), self.whole_.only(voter)
        header = self._stored.header
        alone._hold(
            header | {"training": header["training"] | {"experts": False}}
            if voter == "network"
            else header | {"architecture": NEAREST},
            whole,
        )
        return alone

    @cached_property
    def whole_(self) -> WholeModel:
        """The torch model. A loaded classifier answers by its graph, and builds this on demand."""
        self.check_fitted()
        if self.model_ not in (*ARCHITECTURES, NEAREST):
            raise BearingfastError(f"this model {_needs(self.model_)}")
        state = {name: torch.tensor(tensor) for name, tensor in self._stored.tensors.items()}
        return restore_model(self.model_, self.recipe_, state, self._stored.header.get("scoring"))

    @property
    def network_(self) -> torch.nn.Module | None:
        """The network alone; "nearest" has none."""
        return self.whole_.network

    def network_inputs(self, X: ArrayLike) -> Inputs:
        """What `network_` receives for the raw windows `X`."""
        architecture, bank = self.whole_.architecture, self.whole_.bank
        if architecture is None:
            raise BearingfastError(f"the model {self.model_!r} has no network")
        arrays = self.pipeline_.features(as_windows(X, self.n_features_in_), architecture.reads)
        return network_inputs(architecture, bank, as_tensors(arrays, architecture, bank))

    def check_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise _NotFitted("this FaultClassifier is not fitted yet; call fit first")

    @cached_property
    def _runner(self) -> Runner:  # type: ignore[override]
        graph = make_graph(self.whole_, self._stored.header, patient=False)
        return graph or TorchRunner(self.whole_)

    def _hold(self, header: dict[str, Any], whole: WholeModel) -> None:
        """Become the model `whole`, in the form in which it will be saved."""
        # Copies, since torch frees a tensor's memory when it hands it to another process.
        tensors = {k: v.numpy().copy() for k, v in whole.state_dict().items()}
        self._open(ModelFile(header | {"scoring": asdict(whole.scoring)}, tensors, None))
        self.whole_ = whole
        self.__dict__.pop("_runner", None)

    def _open(self, stored: ModelFile) -> None:
        header = stored.header
        self._adopt(header)
        self._stored, self.model_ = stored, header["architecture"]
        self.recipe_ = Recipe.from_dict(
            header["training"] | {"name": header["recipe"], "pipeline": header["pipeline"]}
        )

    def _resolve_recipe(self, frame_length: int) -> Recipe:
        rate = self.sample_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
            raise BearingfastError(f"sample_rate must be a positive number of Hz, not {rate!r}")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise BearingfastError(f"seed must be a whole number from 0, not {self.seed!r}")
        check_frame_length(frame_length)
        recipe = get_recipe(self.recipe, self.model)
        pipeline = replace(recipe.pipeline, frame_length=frame_length)
        if rate is None and isinstance(self.recipe, str) and pipeline.bandwidth == PASSBAND:
            # Nothing will ever be resampled for this model, so it may use the whole band.
            pipeline = replace(pipeline, bandwidth=1.0)
        return replace(recipe, pipeline=pipeline)


def load(path: StrPath) -> FaultClassifier:
    """Open a model file of any version. To only predict, `Predictor` starts far sooner.

    Args:
        path: A file that `bearingfast train` or `FaultClassifier.save` wrote.

    Returns:
        The fitted classifier. Saved again, it has the current format.

    Raises:
        BearingfastError: The file is damaged, foreign or newer, or it needs a network of your
            own that is not in `models.table`.

    Examples:
        >>> import tempfile
        >>> windows = np.random.default_rng(0).standard_normal((4, 256))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     FaultClassifier("nearest").fit(windows, list("aabb")).save(f"{folder}/model")
        ...     load(f"{folder}/model").classes_.tolist()
        ['a', 'b']
    """
    stored, clf = read_model(path), FaultClassifier()
    with blaming(path):
        clf._open(stored)
        known = clf.model_ in (*ARCHITECTURES, NEAREST)
        clf.model, clf.recipe, clf.seed = clf.model_, clf.recipe_.name, stored.header["seed"]
        clf.sample_rate = clf.sample_rate_
        named = known and clf.recipe in PIPELINES
        if not named or clf._resolve_recipe(clf.n_features_in_) != clf.recipe_:
            clf.recipe = clf.recipe_
        if stored.graph:
            clf._runner = Graph(stored.graph)
            clf._try_out(clf._runner)
            return clf
        if known:
            clf._try_out(TorchRunner(clf.whole_))
            clf._hold(stored.header | {"pipeline": asdict(clf.pipeline_)}, clf.whole_)
            return clf
    raise BearingfastError(f"{path}: is damaged, or {_needs(clf.model_)}")


def _needs(network: str) -> str:
    return f"needs the network {network!r}; add that to models.table.ARCHITECTURES first"
