"""Lets a TorchFunctionMode, such as the exporter's, see one of our operators as one call."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from torch.overrides import handle_torch_function, has_torch_function_unary

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def recordable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def dispatch(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # None overrides nothing, so this asks only whether a mode is on.
        if has_torch_function_unary(None):
            result: Result = handle_torch_function(dispatch, (), *args, **kwargs)
            return result
        return function(*args, **kwargs)

    return dispatch
