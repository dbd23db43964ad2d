"""Run an exported model with onnxruntime and the kernels, without torch.

python examples/run_onnx.py model.onnx windows.npy [RPM]
"""

import json
import sys

import numpy as np
import onnxruntime

from bearingfast.features.pipeline import Pipeline

session = onnxruntime.InferenceSession(sys.argv[1])
about = json.loads(session.get_modelmeta().custom_metadata_map["bearingfast"])

windows = np.load(sys.argv[2])  # (n, frame_length), raw, at about["sample_rate"]
names = [entry.name for entry in session.get_inputs()]
rpm = float(sys.argv[3]) if len(sys.argv) > 3 else None
features = Pipeline(**about["pipeline"]).features(windows, names, rpm=rpm)
probabilities, familiar = session.run(None, features)

for row, known in zip(probabilities, familiar, strict=True):
    label = about["classes"][row.argmax()]
    print(json.dumps({"label": label, "familiar": bool(known), "probabilities": row.tolist()}))
