"""Opens models in ONNX Runtime, and binds the arrays of driver_memory to them."""

import onnxruntime

import leapp_cuda


def open_session(model, provider, **cuda_options):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(leapp_cuda.onnxruntime_library())
    providers = ["CPUExecutionProvider"]
    if provider == "cuda":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        providers = [("CUDAExecutionProvider", {key: str(value) for key, value in cuda_options.items()})]
    session = onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=0)
    assert session.get_providers()[0] == f"{provider.upper()}ExecutionProvider"
    return session


def bind(session, inputs, outputs):
    binding = session.io_binding()
    for arrays, bind_one in ((inputs, binding.bind_input), (outputs, binding.bind_output)):
        for name, array in arrays.items():
            device = "cuda" if array.memory == "device" else "cpu"
            bind_one(name, device, 0, array.dtype.type, list(array.shape), array.address)
    return binding


def without_waiting():
    """Makes a run return once its work is on the stream."""
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("disable_synchronize_execution_providers", "1")
    # Without this entry, run_with_iobinding (1.30 to 1.32) throws and catches a C++ exception per call.
    options.add_run_config_entry("gpu_graph_id", "1")
    return options
