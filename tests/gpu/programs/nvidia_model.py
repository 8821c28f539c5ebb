"""Runs a model that NVIDIA's LEAPP exported, between markers: `nvidia_model.py MODEL OPERATOR_LIBRARY`."""

import sys

import numpy as np
import onnxruntime

from leapp_cuda import annotate

options = onnxruntime.SessionOptions()
options.register_custom_ops_library(sys.argv[2])
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
names = [output.name for output in session.get_outputs()]
random = np.random.default_rng(0)
for _ in range(10):
    inputs = {each.name: random.normal(size=each.shape).astype(np.float32) for each in session.get_inputs()}
    annotate.input_tensors("step", inputs)
    annotate.output_tensors("step", dict(zip(names, session.run(names, inputs))))
