"""What the recorder knows of a tensor that depends on the input: a `Layer`, or one of these."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import torch

from .graph import Kind, Layer


class Inexpressible(Exception):
    """A rule cannot express its call. The message completes "... cannot be exported"."""


@dataclass(frozen=True)
class Opaque:
    """No layer computes it. That is an error only if an output or a decision needs it."""

    reason: str


@dataclass(frozen=True)
class Coordinates:
    place: Layer
    facts: tuple[tuple[int, ...], ...] | None = None  # Their map's tensor stride and spatial shape.


class Form(Enum):
    VOLUME = "a dense 3D tensor"
    PADDED = "a padded tensor"
    CHANNELS_LAST = "a permuted tensor"
    COLUMN = "a vector"
    MASK = "a mask"
    LENGTH = "the length of each row"


@dataclass(frozen=True)
class Partial:
    """A layer's result on its way into another call, with which it makes one layer."""

    form: Form
    layer: Layer
    detail: Any = None


State = Layer | Opaque | Coordinates | Partial


@dataclass(frozen=True, eq=False)
class Traced:
    """How a rule is given a tensor that depends on the input. Constants come as they are."""

    tensor: torch.Tensor
    state: State


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Inexpressible(otherwise)


def layer_of(value: object, *kinds: Kind) -> Layer:
    if not isinstance(value, Traced):
        raise Inexpressible("with a constant")
    state = value.state
    if not isinstance(state, Layer):
        raise Inexpressible(
            f"on {state.form.value if isinstance(state, Partial) else 'coordinates'}"
        )
    require(not kinds or state.kind in kinds, f"on {state.kind.value}")
    return state


def partial_of(value: object, form: Form) -> Partial | None:
    state = value.state if isinstance(value, Traced) else None
    return state if isinstance(state, Partial) and state.form == form else None


def constants(*values: object) -> None:
    require(
        not any(isinstance(each, Traced) for each in values), "with weights that the input sets"
    )
