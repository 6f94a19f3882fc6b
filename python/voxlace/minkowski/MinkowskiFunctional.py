"""`torch.nn.functional`, applied to the features of a sparse tensor or a tensor field."""

from collections.abc import Callable
from typing import Any

import torch

from .MinkowskiTensor import Tensor


def _lift(name: str, keeps_rows: bool = True) -> Callable[..., Any]:
    def lifted(input: Tensor[Any], *args: object, **kwargs: object) -> object:
        result = getattr(torch.nn.functional, name)(input.F, *args, **kwargs)
        return input._like(result) if keeps_rows else result

    lifted.__name__ = lifted.__qualname__ = name
    lifted.__doc__ = f"`torch.nn.functional.{name}` of the features."
    return lifted


alpha_dropout = _lift("alpha_dropout")
batch_norm = _lift("batch_norm")
celu = _lift("celu")
dropout = _lift("dropout")
elu = _lift("elu")
gelu = _lift("gelu")
glu = _lift("glu")
gumbel_softmax = _lift("gumbel_softmax")
hardshrink = _lift("hardshrink")
hardsigmoid = _lift("hardsigmoid")
hardswish = _lift("hardswish")
hardtanh = _lift("hardtanh")
leaky_relu = _lift("leaky_relu")
linear = _lift("linear")
log_softmax = _lift("log_softmax")
logsigmoid = _lift("logsigmoid")
normalize = _lift("normalize")
prelu = _lift("prelu")
relu = _lift("relu")
relu6 = _lift("relu6")
rrelu = _lift("rrelu")
selu = _lift("selu")
sigmoid = _lift("sigmoid")
silu = _lift("silu")
softmax = _lift("softmax")
softmin = _lift("softmin")
softplus = _lift("softplus")
softshrink = _lift("softshrink")
softsign = _lift("softsign")
tanh = _lift("tanh")
tanhshrink = _lift("tanhshrink")
threshold = _lift("threshold")

binary_cross_entropy = _lift("binary_cross_entropy", keeps_rows=False)
binary_cross_entropy_with_logits = _lift("binary_cross_entropy_with_logits", keeps_rows=False)
cross_entropy = _lift("cross_entropy", keeps_rows=False)
hinge_embedding_loss = _lift("hinge_embedding_loss", keeps_rows=False)
kl_div = _lift("kl_div", keeps_rows=False)
l1_loss = _lift("l1_loss", keeps_rows=False)
mse_loss = _lift("mse_loss", keeps_rows=False)
multi_margin_loss = _lift("multi_margin_loss", keeps_rows=False)
multilabel_margin_loss = _lift("multilabel_margin_loss", keeps_rows=False)
multilabel_soft_margin_loss = _lift("multilabel_soft_margin_loss", keeps_rows=False)
nll_loss = _lift("nll_loss", keeps_rows=False)
poisson_nll_loss = _lift("poisson_nll_loss", keeps_rows=False)
smooth_l1_loss = _lift("smooth_l1_loss", keeps_rows=False)
soft_margin_loss = _lift("soft_margin_loss", keeps_rows=False)
