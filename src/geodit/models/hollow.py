"""Building a module whose weights are about to be read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


@contextmanager
def hollow() -> Iterator[None]:
    """New tensors take no memory, and no first values are drawn for them."""
    with torch.device("meta"), _Undrawn():
        yield


class _Undrawn(TorchFunctionMode):
    """On the meta device these operations import torch's compiler, which takes as long as torch itself."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is nn.init.normal_:
            return kwargs["tensor"]
        if func is Tensor.mul and args[0].is_meta and isinstance(args[1], float):
            return args[0]
        return (torch.empty if func is torch.randn else func)(*args, **kwargs)
