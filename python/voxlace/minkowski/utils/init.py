"""Initialisation of kernels."""

import torch


def kaiming_normal_(
    tensor: torch.Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> torch.Tensor:
    """He's initialisation of a kernel [taps, in, out]. A matrix is read as [out, in]."""
    if tensor.ndim not in (2, 3):
        raise ValueError(f"a kernel has 2 or 3 axes, and this has the shape {list(tensor.shape)}")
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f'mode must be "fan_in" or "fan_out", and is {mode!r}')
    inputs, outputs = (1, 0) if tensor.ndim == 2 else (1, 2)
    fan = tensor.numel() // tensor.shape[outputs if mode.lower() == "fan_in" else inputs]
    gain = torch.nn.init.calculate_gain(nonlinearity, a)  # type: ignore[arg-type]
    return torch.nn.init.normal_(tensor, 0, gain / fan**0.5)
