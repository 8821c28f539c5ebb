"""The ways to run a workload."""

COLUMNS = {
    "eager": "Eager",
    "graph": "Framework's graph",
    "compile": "torch.compile",
    "capture_load": "Warp's capture_load",
    "in_order": "leapp in order",
    "default": "leapp",
    "tuned": "leapp tuned",
    "tuned_out": "Tuned, with out=",
    "c_api": "Tuned, C API",
}
CAPTURED = ("graph", "capture_load")  #: a capture that failed may leave its process unfit for the rest
UNTUNED = ("in_order", "default")
TUNED = ("tuned", "tuned_out", "c_api")  #: they share a session, which is tuned with the GPU to itself
LEAPP = UNTUNED + TUNED
