from ._core import Error


class UnsupportedError(Error):
    """A PyTorch module that cannot be imported. The message names each op at fault, and its module."""

    __module__ = "mcdrop"
