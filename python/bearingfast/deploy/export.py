"""The whole model as one ONNX file."""

from bearingfast._files import StrPath, write_whole
from bearingfast.deploy.predictor import TrainedModel
from bearingfast.errors import BearingfastError


def export_onnx(clf: TrainedModel, path: StrPath) -> None:
    """Write a file whose outputs are "probabilities" and "familiar", for any batch size.

    Its inputs are features of `Pipeline.features`, by name; "rpm" is among them if the model was
    fitted with speeds. The metadata key "bearingfast" holds JSON with the classes, the sample
    rate and the pipeline's settings.

    Args:
        clf: A `Predictor` or a fitted `FaultClassifier`.
        path: The file to write. Any that is there is replaced.

    Raises:
        BearingfastError: The network cannot be exported, or the file cannot be written.

    Examples:
        >>> import tempfile
        >>> import numpy as np
        >>> import bearingfast as bf
        >>> windows = np.random.default_rng(0).standard_normal((4, 256))
        >>> clf = bf.FaultClassifier("nearest").fit(windows, [0, 0, 1, 1])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     export_onnx(clf, f"{folder}/model.onnx")
    """
    if (graph := clf.graph()) is None:
        raise BearingfastError(
            f"{path}: torch cannot export this network to ONNX; "
            "in its forward pass, write x.shape[0] for len(x), and do not branch on the data"
        )
    with write_whole(path) as scratch:
        scratch.write_bytes(graph.content)
