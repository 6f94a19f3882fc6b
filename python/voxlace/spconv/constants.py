"""Switches that frameworks read or set. None has an effect."""

ALL_WEIGHT_IS_KRSC = True
SPCONV_ALLOW_TF32 = False
SPCONV_USE_DIRECT_TABLE = False
