"""`x += 1` returned, an input returned as it is, one tensor as two outputs, a constant, and empty ports."""

import torch


def main(run):
    table = run.weights(16)
    for _ in range(run.steps):
        x, other, nothing = run.inputs(x=run.tensor(16), other=run.tensor(16), nothing=run.tensor(0, 3))
        x += 1
        y = torch.mul(x, other)
        run.outputs(changed=x, untouched=other, once=y, twice=y, constant=table, empty=nothing * 2)
