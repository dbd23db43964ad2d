"""The preprocessed folder: reading it, the work on one recording, and what spans them all."""

from bearingfast.features.store.folder import Store, StoredRecording, is_store

__all__ = ["Store", "StoredRecording", "is_store"]
