"""Makes one call in a new process, and prints the clock as first_result.c does.

Its arguments are a model, for leapp, or else a file of workloads and a name, for the framework.
"""

import importlib
import json
import os
import sys
import time


def with_leapp(model: str) -> int:
    from leapp_cuda import InferenceManager

    manager = InferenceManager(model)
    manager.run_policy(manager.get_mock_input())
    return time.monotonic_ns()


def with_framework(source: str, name: str) -> int:
    sys.path.insert(0, os.path.dirname(source))
    workloads = importlib.import_module(os.path.basename(source).removesuffix(".py"))
    function, makers = workloads.build(name, 0)
    function(*(make() for make in makers))[0].tolist()
    return time.monotonic_ns()


if __name__ == "__main__":
    ready = with_leapp(sys.argv[1]) if len(sys.argv) == 2 else with_framework(*sys.argv[1:])
    print(json.dumps({"result": ready}))
