"""Follows every tensor that depends on the input through one run of a module."""

import inspect
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from voxlace import _torch as core
from voxlace.errors import UnsupportedError

from . import torch_rules, trees
from .graph import Kind, Layer
from .sparse_rules import SparseRules
from .states import Coordinates, Form, Inexpressible, Opaque, Partial, State, Traced

Result = TypeVar("Result")

# Calls whose results are the same for every input.
_FIXED = frozenset(
    {"dim", "ndim", "ndimension", "dtype", "device", "layout", "get_device", "element_size"}
    | {"is_cpu", "is_cuda", "is_sparse", "is_quantized", "is_floating_point", "is_contiguous"}
    | {"requires_grad", "grad", "grad_fn", "is_leaf", "_version", "__repr__", "__format__"}
    | {"row_count", "check_matrix", "is_plain_pair"}
)
_SIZES = frozenset({"shape", "size", "numel", "nelement", "__len__"})


def _where(names: Mapping[torch.nn.Module, str]) -> str:
    """The innermost module that is running, and the innermost line of the user's code."""
    module, line, frame = None, None, inspect.currentframe()
    while frame and not (module and line):
        owner = frame.f_locals.get("self")
        if isinstance(owner, torch.nn.Module) and owner in names:
            module = module or f"{names[owner]} ({type(owner).__name__})".strip()
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("torch", "voxlace"):
            line = line or f"{frame.f_code.co_filename}:{frame.f_lineno}"
        frame = frame.f_back
    return f"in {module or 'the module'}, at {line}"


class RowCount(int):
    """A size that another input would change. It tells the recorder when it is used."""

    recorder: "Recorder"

    def _compare(self, other: object, name: str) -> bool:
        answer: bool = getattr(int, name)(self, other)
        agrees = name in ("__eq__", "__ne__") and int.__eq__(self, other) is True
        if not agrees:  # Checks that two tensors fit each other decide nothing.
            emptiness = other == 0 or (other == 1 and name in ("__lt__", "__ge__"))
            (self.recorder.assume_rows if emptiness else self._refuse)()
        return answer

    def _refuse(self, *args: object) -> None:
        if self.recorder.running:
            self.recorder.refuse("a calculation with the number of rows")

    def __bool__(self) -> bool:
        return self._compare(0, "__ne__")

    __hash__ = int.__hash__


def _watch(name: str, compares: bool) -> None:
    def method(self: RowCount, *others: object) -> object:
        if compares:
            return self._compare(others[0], name)
        self._refuse()
        return getattr(int, name)(self, *others)

    setattr(RowCount, name, method)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _watch(f"__{_name}__", compares=True)
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow", "and", "rshift"):
    _watch(f"__{_name}__", compares=False)
    _watch(f"__r{_name}__", compares=False)
for _name in ("int", "float", "neg", "abs"):
    _watch(f"__{_name}__", compares=False)


def _storage(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0


def _version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def _name_of(function: Callable[..., object]) -> str:
    is_property = function.__name__ == "__get__"
    return function.__self__.__name__ if is_property else function.__name__  # type: ignore[attr-defined]


class Recorder(TorchFunctionMode):
    """Keeps every tensor that it follows, so that no identity or address is used twice."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.rules = SparseRules()
        self.running = (
            False  # Whether the module's code has control, rather than PyTorch's or ours.
        )
        self._names = {each: name for name, each in module.named_modules()}
        self._traced: dict[int, Traced] = {}
        self._views: defaultdict[int, list[torch.Tensor]] = defaultdict(list)
        self._written: dict[int, Opaque] = {}

    def follow(self, tensor: torch.Tensor, state: State) -> None:
        if id(tensor) not in self._traced:
            self._views[_storage(tensor)].append(tensor)
        self._traced[id(tensor)] = Traced(tensor, state)

    def state(self, value: object) -> State | None:
        """None for a constant."""
        if isinstance(value, torch.Tensor):
            traced = self._traced.get(id(value))
            return traced.state if traced else self._written.get(_storage(value))
        if isinstance(value, core.Site):
            return self.rules.places.get(value)
        if isinstance(value, RowCount):
            return Coordinates(self.rules.input)
        return None

    def run(self, call: Callable[[], Result]) -> Result:
        self.running = True
        try:
            with self:
                return call()
        finally:
            self.running = False

    def refuse(self, what: str, cause: Opaque | None = None) -> NoReturn:
        raise UnsupportedError(
            f"{what} {_where(self._names)} cannot be exported: it makes a Python value from the "
            "input, and the model would keep the example's for ever"
            + (f". Before that, {cause.reason}" if cause else "")
        )

    def assume_rows(self) -> None:
        if self.running:
            self._warn_of_rows()

    def _warn_of_rows(self) -> None:
        warnings.warn(
            f"the number of rows is read {_where(self._names)}; for every input, the exported "
            "model does what the module did for the example",
            stacklevel=1,
        )

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        self.running = False
        try:
            return self._record(func, tuple(args), kwargs or {})
        finally:
            self.running = True

    def _record(
        self, function: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        name = _name_of(function)
        given = [leaf for _, leaf in trees.leaves((args, kwargs))]
        states = [state for state in map(self.state, given) if state is not None]
        ours = getattr(function, "__module__", None) or ""
        ours = ours.startswith(core.__name__)
        if name in _FIXED or not (states or ours):
            return function(*args, **kwargs)
        if name == "counted":
            return self._counted(function(*args, **kwargs))

        tensors = [(each, _version(each)) for each in given if isinstance(each, torch.Tensor)]
        result = function(*args, **kwargs)
        written = [tensor for tensor, version in tensors if _version(tensor) != version]
        made = [leaf for _, leaf in trees.leaves(result)]
        opaque = next((state for state in states if isinstance(state, Opaque)), None)
        if name in _SIZES and not opaque:
            return self._size(name, states[0], result, *args[1:], *kwargs.values())
        if not written and not all(isinstance(each, torch.Tensor | core.Site) for each in made):
            self.refuse(name, opaque)

        rule = getattr(self.rules, name, None) if ours else torch_rules.RULES.get(function)
        rule = torch_rules.same if name == "data" else rule
        state = opaque or self._apply(rule, name, result, args, kwargs)
        for tensor in written:
            self._overwrite(tensor, state if tensor is result else self._opaque(name, ""))
        for each in made:
            if isinstance(each, torch.Tensor):
                self.follow(each, state)
            elif isinstance(each, core.Site) and isinstance(state, Opaque):
                self.rules.places.setdefault(each, state)
        return result

    def _opaque(self, name: str, detail: str) -> Opaque:
        return Opaque(f"{name} {_where(self._names)} cannot be exported {detail}".strip())

    def _apply(
        self,
        rule: torch_rules.Rule | None,
        name: str,
        result: object,
        args: tuple[object, ...],
        kwargs: dict[str, object],
    ) -> State:
        def traced(value: object) -> object:
            if type(value) in (list, tuple):  # Not a Region, and no tensor hides deeper.
                return [traced(each) for each in value]  # type: ignore[attr-defined]
            return self._traced.get(id(value), value)

        if rule is None:
            return self._opaque(name, "")
        try:
            keywords = {key: traced(value) for key, value in kwargs.items()}
            bound = inspect.signature(rule).bind(result, *map(traced, args), **keywords)
        except TypeError:
            return self._opaque(name, "with these arguments")
        try:
            return rule(*bound.args, **bound.kwargs)
        except Inexpressible as error:
            return self._opaque(name, str(error))

    def _overwrite(self, tensor: torch.Tensor, state: State) -> None:
        """A write changes every view of the memory. Only identical views stay known."""
        storage = _storage(tensor)
        stale = state if isinstance(state, Opaque) else self._opaque("a write", "into a view")
        if storage:
            self._written[storage] = stale
            for view in self._views[storage]:
                same = view.is_set_to(tensor) and view.dtype == tensor.dtype
                self.follow(view, state if same else stale)
        self.follow(tensor, state)

    def _counted(self, count: object) -> RowCount:
        rows = RowCount(count)  # type: ignore[call-overload]
        rows.recorder = self
        return rows  # type: ignore[no-any-return]

    def _size(self, name: str, state: State, result: object, dim: object = None) -> object:
        layer = state.layer if isinstance(state, Partial) else state
        if isinstance(layer, Layer) and layer.kind == Kind.DENSE:
            return result
        if isinstance(result, torch.Size):
            return torch.Size([self._counted(result[0]), *result[1:]])
        if name == "__len__":  # Python makes a plain int of whatever this returns.
            self._warn_of_rows()
            return result
        vector = isinstance(state, Partial) and state.form in (Form.COLUMN, Form.MASK)
        return result if dim in (1, -1) and not vector else self._counted(result)
