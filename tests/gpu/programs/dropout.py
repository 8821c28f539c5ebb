"""Dropout's random offset is a launch parameter that the host moves on with each call."""

import torch

from leapp_cuda import annotate

for _ in range(8):
    x = annotate.input_tensors("noisy", {"x": torch.randn(64, 64).cuda()})
    annotate.output_tensors("noisy", {"y": torch.nn.functional.dropout(x, 0.5)})
