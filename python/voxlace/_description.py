"""A model's description as text."""

import json
from typing import Any

Json = dict[str, Any]


def to_text(description: Json) -> str:
    """JSON with a line for each layer."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())

    def entry(key: str) -> str:
        if key != "layers":
            return line(description[key])
        return "[\n" + ",\n".join(f"    {line(layer)}" for layer in description[key]) + "\n  ]"

    return "{\n" + ",\n".join(f"  {line(key)}: {entry(key)}" for key in description) + "\n}\n"
