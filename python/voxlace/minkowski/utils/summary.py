"""A table of a network's layers."""

import torch


def summary(model: torch.nn.Module, summary_input: object) -> tuple[int, int]:
    """Runs the model, and prints each layer's output shape and parameters. Returns the counts of
    all parameters and of the trainable ones."""
    names = {module: name for name, module in model.named_modules()}

    def report(module: torch.nn.Module, inputs: object, output: object) -> None:
        count = sum(parameter.numel() for parameter in module.parameters())
        shape = str(list(getattr(output, "shape", ())))
        print(f"{names[module]:40} {type(module).__name__:32} {shape:>16} {count:>12,}")

    hooks = [each.register_forward_hook(report) for each in names if not list(each.children())]
    try:
        model(summary_input)
    finally:
        for hook in hooks:
            hook.remove()
    total = sum(parameter.numel() for parameter in model.parameters())
    trainable = sum(each.numel() for each in model.parameters() if each.requires_grad)
    print(f"{total:,} parameters, {trainable:,} of them trainable")
    return total, trainable
