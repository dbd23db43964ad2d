"""The shaft's speed: from a tachometer, followed through a recording, or found in its spectra."""
