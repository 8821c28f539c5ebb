"""Programs for `leapp validate MODEL -- PROGRAM`, run as `live.py NAME CALLS`."""

import sys

import torch

from leapp_cuda import annotate


def host_flag_at_call_20(calls):
    """The host chooses another kernel from the call of index 20, which is call 21 when counted from 1."""
    for call in range(calls):
        x = annotate.input_tensors("step", {"x": torch.randn(16, 32, device="cuda")})
        annotate.output_tensors("step", {"y": x.tanh() if call >= 20 else x.sin()})


def episodes(calls):
    """A recurrent policy on its own stream, with a strided input. Half the robots reset every 100 steps."""
    cell, head = torch.nn.GRUCell(48, 128).cuda(), torch.nn.Linear(128, 12).cuda()
    h = torch.zeros(64, 128, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for call in range(calls):
            if call % 100 == 50:
                h[::2] = 0
            obs = annotate.input_tensors("policy", {"obs": torch.randn(64, 64, device="cuda")[:, :48]})
            annotate.state_tensors("policy", {"h": h})
            h = annotate.update_state("policy", {"h": cell(obs.contiguous(), h)})
            annotate.output_tensors("policy", {"action": head(h)})


def captured(calls):
    """Computes what `host_flag_at_call_20` does at first, and captures one marked call in a CUDA graph."""
    host_flag_at_call_20(calls)
    x, graph = torch.randn(16, 32, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = annotate.output_tensors("step", {"y": annotate.input_tensors("step", {"x": x}).sin()})
    graph.replay()
    assert y.equal(x.sin())


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    globals()[sys.argv[1]](int(sys.argv[2]))
