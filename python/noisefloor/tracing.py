"""Traces a module with torch.export, and refuses what the trace would silently get wrong."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .errors import InputError
from .records import Array

# Operators whose plain numbers are sizes or places, which may follow the size of the batch.
SIZED = ("aten.arange", "aten.slice", "aten.narrow", "aten.repeat_interleave")
Batch = tuple[tuple[Any, ...], dict[str, Any]]  # the positional arguments, and the keywords


def _batch(inputs: Mapping[str | int, Array], size: int, device: Any) -> Batch:
    """Ones with each array's shape and type, so that no record enters the trace."""
    examples = {}
    for key, array in inputs.items():
        kind = "f" if array.dtype == "uint8" else array.dtype.kind
        dtype = {"f": torch.float32, "b": torch.bool}.get(kind, torch.int64)
        examples[key] = torch.ones((size, *array.shape[1:]), dtype=dtype, device=device)
    positional = tuple(value for key, value in examples.items() if isinstance(key, int))
    return positional, {key: value for key, value in examples.items() if isinstance(key, str)}


def _first_tensor(outputs: Any) -> Any:
    if isinstance(outputs, Mapping | tuple | list):
        parts = outputs.values() if isinstance(outputs, Mapping) else outputs
        return next((one for one in map(_first_tensor, parts) if one is not None), None)
    return outputs if torch.is_tensor(outputs) else None


@contextmanager
def _ready_to_trace(module: Any) -> Iterator[None]:
    """While it lasts, the module returns one tensor and keeps no cache, and PyTorch is quiet."""
    with ExitStack() as stack:
        stack.enter_context(torch.enable_grad())
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        hook = module.register_forward_hook(lambda _module, _inputs, out: _first_tensor(out))
        stack.callback(hook.remove)
        for config in (getattr(part, "config", None) for part in module.modules()):
            if config is not None and getattr(config, "use_cache", False):
                stack.callback(setattr, config, "use_cache", True)
                config.use_cache = False
        yield


def _export(module: Any, batch: Batch) -> Any:
    collection: Any = torch.export.ShapesCollection
    shapes = collection()
    examples = [*batch[0], *batch[1].values()]
    for example in examples:
        shapes[example] = {0: torch.export.Dim.AUTO}
    try:
        return torch.export.export(module, *batch, dynamic_shapes=shapes, strict=False)
    except Exception as error:
        described = ", ".join(f"{tuple(one.shape)} {one.dtype}" for one in examples)
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"torch.export cannot trace the model on a batch of {described}: {cause}. Check the "
            "shapes, and that no branch or size depends on the values, as in a packed sequence"
        ) from error


def _check_batch_size_is_unused(first: Any, second: Any) -> None:
    """`len(x)` is a plain number in a trace, so only two traces show what is computed with it."""
    for one, other in zip(first.graph.nodes, second.graph.nodes, strict=False):
        numbers = [
            [a for a in node.args if isinstance(a, int | float) and a == a] for node in (one, other)
        ]
        if (
            one.op == "call_function"
            and numbers[0] != numbers[1]
            and not str(one.target).startswith(SIZED)
        ):
            raise InputError(
                f"the operator {one.target} computes with the number of examples in the batch, so "
                "each example's result depends on the others"
            )


def _own_functions(output: Any) -> set[str]:
    """The subclasses of torch.autograd.Function that the output went through."""
    seen, waiting = set(), [output.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    kinds = {type(node) for node in seen}
    return {
        kind.__name__.removesuffix("Backward")
        for kind in kinds
        if issubclass(kind, torch.autograd.function.BackwardCFunction)
    }


def _check_own_backward(module: Any, program: Any, batch: Batch) -> None:
    """torch.export keeps the forward of a torch.autograd.Function, and drops its backward."""

    def run(model: Any) -> Any:
        torch.manual_seed(0)
        copies = {name: buffer.clone() for name, buffer in model.named_buffers()}
        positional = tuple(one.clone() for one in batch[0])
        keywords = {name: one.clone() for name, one in batch[1].items()}
        return _first_tensor(torch.func.functional_call(model, copies, positional, keywords))

    def gradient(output: Any) -> Any:
        trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        weights = torch.linspace(-1, 2, output.numel(), device=output.device).view(output.shape)
        parts = torch.autograd.grad(output, trained, weights, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    with torch.random.fork_rng():
        output = run(module)
        if not (functions := _own_functions(output)):
            return
        own, kept = gradient(output), gradient(run(program.module()))
    if (own - kept).norm() > 1e-3 * own.norm():
        raise InputError(
            f"torch.export drops the backward of {', '.join(sorted(functions))}, which changes the "
            "gradient. Write it with detach(), as x + (x.round() - x).detach() does for rounding"
        )


def traced(module: Any, inputs: Mapping[str | int, Array]) -> Any:
    """The module's ExportedProgram, for records like those of `inputs`."""
    device = next((parameter.device for parameter in module.parameters()), "cpu")
    with _ready_to_trace(module):
        program = _export(module, _batch(inputs, 3, device))
        if not program.range_constraints:
            _check_batch_size_is_unused(program, _export(module, _batch(inputs, 5, device)))
        _check_own_backward(module, program, _batch(inputs, 3, device))
    return program
