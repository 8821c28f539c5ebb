"""The region replays a graph that `torch.cuda.graph` captured, which needs PyTorch's pool."""

import torch


def main(run):
    gains, static_x = run.weights(64), run.weights(64)

    def step():
        return (static_x * gains + static_x) * 3

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        static_y = step()
    for _ in range(run.steps):
        static_x.copy_(run.inputs(x=run.tensor(64)))
        graph.replay()
        run.outputs(y=static_y)
