"""The ways to run a workload."""

COLUMNS = {
    "eager": "Eager",
    "graph": "Framework's graph",
    "compile": "torch.compile",
    "compiled_graph": "A graph of the compiled kernels",
    "aot_inductor": "AOTInductor in a graph",
    "onnxruntime": "ONNX Runtime's kernels and graph",
    "capture_load": "Warp's capture_load",
    "in_order": "leapp in order",
    "default": "leapp",
    "behind_compile": "leapp behind torch.compile",
    "tuned": "leapp tuned",
    "tuned_out": "Tuned, with out=",
    "c_api": "Tuned, C API",
}
#: A capture that failed may leave its process unfit for the rest.
CAPTURED = ("graph", "capture_load", "compiled_graph", "aot_inductor", "onnxruntime")
UNTUNED = ("in_order", "default")
TUNED = ("tuned", "tuned_out", "c_api")  #: they share a session, which is tuned with the GPU to itself
LEAPP = UNTUNED + TUNED
BEHIND_COMPILE = "behind_compile"  #: it has a model of its own, which gives the bits of `compiled_graph`
