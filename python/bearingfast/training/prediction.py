"""`predict_recording`, beside the classifier. It is written in `deploy`, which needs no torch."""

from bearingfast.deploy.answer import predict_recording

__all__ = ["predict_recording"]
