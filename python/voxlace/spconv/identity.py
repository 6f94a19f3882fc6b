"""The module that changes nothing."""

from torch import nn


class Identity(nn.Identity):
    pass
