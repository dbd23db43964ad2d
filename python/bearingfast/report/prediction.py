"""The page of `predict`: the model's answer, and the physical evidence where there is any."""

from bearingfast.deploy.answer import Prediction
from bearingfast.io import Recording
from bearingfast.physics.labels import HEALTHY, states_named
from bearingfast.report.diagnosis import add_diagnosis, add_signal
from bearingfast.report.page import Page, Tone
from bearingfast.report.plots import plot_shares
from bearingfast.report.recordings import RecordingsReport

_MOST_BARS = 5


class PredictionReport(RecordingsReport):
    """Predictions for any number of recordings."""

    title = "Bearing state"
    limits = (
        "A model can only choose among the states that it was trained on. Its confidence holds for "
        "the machine, the sensor position and the conditions of its training recordings."
    )

    def add(self, name: str, recording: Recording, result: Prediction) -> None:
        """Add one recording's answer and plots."""
        doubt = "; the physical evidence disagrees" if result.disagreement else ""
        evidence = result.diagnosis.headline if result.diagnosis else ""
        cells = {"Physical evidence": evidence, "Warnings": "; ".join(result.warnings)}
        page = self._section(name, result.headline + doubt, tone=_tone(result), cells=cells)
        if self.details:
            add_prediction(page, recording, result)


def add_prediction(page: Page, recording: Recording, prediction: Prediction) -> None:
    """Add the answer, the likeliest classes, and the diagnosis or else the signal."""
    if prediction.familiar:
        basis = (
            f"From the model, over {prediction.n_windows:,} window(s), of which "
            f"{prediction.familiar_share:.0%} are like the training data."
        )
    elif prediction.basis == "physics":
        basis = (
            "From the physical evidence below, because the model has learnt from nothing like "
            "this recording."
        )
    else:
        basis = "The model gives no label, because it has learnt from nothing like this recording."
    text = f"{basis} {prediction.disagreement or ''}".strip()
    page.add_verdict(prediction.headline, text, tone=_tone(prediction))
    for warning in prediction.warnings:
        page.add_text(f"Warning: {warning}.")
    if prediction.familiar or prediction.basis == "physics":
        best = sorted(prediction.probabilities.items(), key=lambda item: -item[1])[:_MOST_BARS]
        caption = "The likeliest classes" + (
            ", averaged over the windows." if prediction.familiar else ", given that evidence."
        )
        with page.add_plot(caption, height=0.7 + 0.25 * len(best)) as ax:
            plot_shares(
                {label: min(p, 0.999) for label, p in best}, ax=ax, xlabel="Probability (%)"
            )
    if prediction.diagnosis:
        page.add_heading("Physical evidence, without the model", level=3)
        add_diagnosis(page, recording, prediction.diagnosis)
    else:
        add_signal(page, recording)


def _tone(prediction: Prediction) -> Tone:
    """Never green: a label is the user's word, and a model knows only the faults it was shown."""
    if prediction.diagnosis and prediction.diagnosis.tone == "bad":
        return "bad"
    shaking = prediction.diagnosis and prediction.diagnosis.levels.severe
    if not prediction.familiar or prediction.disagreement or shaking:
        return "unsure"
    return "bad" if states_named(prediction.label) - {HEALTHY} else "plain"
