"""Lets `import MinkowskiEngine` and `import spconv` give this package's modules."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


class _Aliases(MetaPathFinder, Loader):
    """Gives the very same module under both names, so that a class has one identity."""

    def __init__(self, names: dict[str, str]) -> None:
        self.names = names

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        theirs = next((name for name in self.names if _is_within(fullname, name)), None)
        if theirs is None:
            return None
        ours = self.names[theirs] + fullname.removeprefix(theirs)
        if ours not in sys.modules and importlib.util.find_spec(ours) is None:
            raise ModuleNotFoundError(f"voxlace does not provide {fullname}", name=fullname)
        return ModuleSpec(fullname, self, loader_state=ours)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        ours = module.__spec__.loader_state
        importlib.import_module(ours)
        # Its submodules too. A first import of one would bind it in its parent, and so hide a class
        # of the same name, such as MinkowskiConvolution.
        for name, loaded in sys.modules.copy().items():
            if _is_within(name, ours):
                sys.modules[module.__name__ + name.removeprefix(ours)] = loaded


def _is_within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


_packages = _Aliases(
    {
        "MinkowskiEngine": "voxlace.minkowski",
        "MinkowskiEngineBackend._C": "voxlace.minkowski",
        "MinkowskiEngineBackend": "voxlace.minkowski",
        "spconv.pytorch": "voxlace.spconv",
        "spconv": "voxlace.spconv",
    }
)


def install_aliases() -> None:
    """Makes MinkowskiEngine, spconv and their submodules resolve to voxlace's in this process.

    Call it before either is imported. It imports nothing itself, and may be called again.
    """
    for theirs, ours in _packages.names.items():
        if sys.modules.get(theirs) not in (None, sys.modules.get(ours)):
            raise ImportError(f"{theirs} is imported already: call install_aliases() first")
    if _packages not in sys.meta_path:
        sys.meta_path.insert(0, _packages)
        # MinkowskiEngine puts its folder last on the search path, and code and pickles rely on it.
        files = (Path(__file__).parent / "minkowski").glob("Minkowski*.py")
        sys.meta_path.append(_Aliases({f.stem: f"voxlace.minkowski.{f.stem}" for f in files}))
