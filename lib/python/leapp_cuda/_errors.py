"""What running a model raises. There is a class for each status of <leapp/runtime.h>."""


class Error(RuntimeError):
    """Its message says what failed, the cause and a remedy."""


class CallFailedError(Error):
    """A guard failed, and the state is as it was; or a kernel faulted, and CUDA is lost to this process."""


class BadInputError(Error, ValueError):
    """A bad argument, or a file that is missing or damaged. The state is as it was."""


class NoGpuError(Error):
    """There is no driver, no GPU that can run the model, or too little memory on it."""
