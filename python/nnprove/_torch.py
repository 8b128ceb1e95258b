"""Exports a torch module. It is imported only once one is given."""

import importlib.util
import io
import warnings
from typing import Any

import torch

from .errors import refusal


def export(module: Any, example: object) -> bytes:
    """The module in inference mode, as ONNX. Its own modes are left as they were."""
    if importlib.util.find_spec("onnx") is None:
        raise refusal(
            "torch needs the onnx package to export a module", "pip install onnx"
        )
    like = next(
        (own for own in module.parameters() if own.is_floating_point()), torch.zeros(0)
    )
    parts = example if isinstance(example, tuple) else (example,)
    arguments = tuple(torch.as_tensor(own).to(like.device, like.dtype) for own in parts)
    modes = [(own, own.training) for own in module.modules()]
    stream = io.BytesIO()
    try:
        module.eval()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            # Folding would round a batch norm into the weights, and so change the network.
            torch.onnx.export(
                module, arguments, stream, dynamo=False, do_constant_folding=False
            )
    except Exception as error:
        cause = f"torch could not export the module on this example: {error}"
        raise refusal(
            cause, "give an example with its batch axis, or export it yourself"
        ) from error
    finally:
        for own, was_training in modes:
            own.training = was_training
    return stream.getvalue()
