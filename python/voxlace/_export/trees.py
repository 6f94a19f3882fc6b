"""Nests of dicts, lists and tuples."""

from collections.abc import Callable, Iterator, Mapping


def leaves(tree: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Each leaf, with its keys joined by dots."""
    if not isinstance(tree, Mapping | list | tuple):
        yield path, tree
        return
    keyed = tree if isinstance(tree, Mapping) else getattr(tree, "_asdict", dict)()
    for key, branch in keyed.items() or enumerate(tree):
        yield from leaves(branch, f"{path}.{key}" if path else str(key))


def rebuild(tree: object, change: Callable[[object], object]) -> object:
    """A copy in which `change` has replaced each leaf."""
    if isinstance(tree, Mapping):
        return {key: rebuild(branch, change) for key, branch in tree.items()}
    if isinstance(tree, list | tuple):
        make = getattr(tree, "_make", type(tree))
        return make([rebuild(branch, change) for branch in tree])
    return change(tree)
