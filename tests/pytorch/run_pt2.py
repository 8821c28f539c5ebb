"""run_pt2.py FILE PLACE...: runs a .pt2 file of `Wrapped` on new inputs in each kind of memory."""

import sys

import torch
from accumulator import assert_exact, eager_wrapped, new_inputs

import leapp_cuda.torch  # noqa: F401 (it registers the operator)

PLACES = {"pageable": torch.Tensor.cpu, "pinned": torch.Tensor.pin_memory, "device": torch.Tensor.cuda}

module = torch.export.load(sys.argv[1]).module()
for place in sys.argv[2:]:
    for _ in range(5):
        inputs = new_inputs()
        results = module(*map(PLACES[place], inputs))
        assert_exact(results, eager_wrapped(*inputs))
    print(f"{place}: exact, on {results[0].device.type}")
