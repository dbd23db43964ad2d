"""The page of `predict`: the model's answer, and the physical evidence where there is any."""

from bearingfast.deploy.answer import Prediction
from bearingfast.io import Recording
from bearingfast.report.diagnosis import add_diagnosis, add_signal
from bearingfast.report.page import Page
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

    def add(self, name: str, recording: Recording, prediction: Prediction) -> None:
        """Add one recording's answer and plots."""
        doubt = "; the physical evidence disagrees" if prediction.disagreement else ""
        add_prediction(self._section(name, prediction.headline + doubt), recording, prediction)


def add_prediction(page: Page, recording: Recording, prediction: Prediction) -> None:
    """Add the answer, the likeliest classes, and the diagnosis or else the signal."""
    basis = (
        f"From {prediction.n_windows:,} window(s), of which {prediction.familiar_share:.0%} are "
        "like the training data."
        if prediction.familiar
        else "The model gives no label, because it has learnt from nothing like this recording."
    )
    trusted = prediction.familiar and not prediction.disagreement
    text = f"{basis} {prediction.disagreement or ''}".strip()
    page.add_verdict(prediction.headline, text, tone="plain" if trusted else "unsure")
    for warning in prediction.warnings:
        page.add_text(f"Warning: {warning}.")
    if prediction.familiar:
        best = sorted(prediction.probabilities.items(), key=lambda item: -item[1])[:_MOST_BARS]
        caption = "The likeliest classes, averaged over the windows."
        with page.add_plot(caption, height=0.7 + 0.25 * len(best)) as ax:
            plot_shares(
                {label: min(p, 0.999) for label, p in best}, ax=ax, xlabel="Probability (%)"
            )
    if prediction.diagnosis:
        page.add_heading("Physical evidence, without the model", level=3)
        add_diagnosis(page, recording, prediction.diagnosis)
    else:
        add_signal(page, recording)
