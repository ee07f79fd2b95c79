"""A device whose values lie on the CPU, but which refuses and counts what a GPU would.

Run as a script, it trains each run that a line of its input names, and prints what the last step did.
Registering the device changes torch for the whole process, so it needs a process of its own.
"""

import json
import sys
import traceback
from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("strict")
DEVICE = torch.device("strict", 0)
TRANSFERS = {"_to_copy", "copy_", "_foreach_copy_"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
SORTS = {"sort", "_unique2", "unique_dim"}
SCATTERED_SUMS = {"index_add", "index_add_", "scatter_add", "scatter_add_"}
READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
counts = Counter()


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = values.shape, values.stride(), values.storage_offset()
        remote = cls._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=DEVICE)
        remote.values_on_host = values
        return remote

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return execute(func, args, kwargs or {})


class Everything(TorchDispatchMode):
    """It also sees the operations that make a tensor from none."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return execute(func, args, kwargs or {})


def execute(func, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    local = [each for each in tensors if not isinstance(each, Remote)]
    comes_from_device = len(local) < len(tensors)
    ends_on_device = kwargs["device"].type == DEVICE.type if kwargs.get("device") else comes_from_device
    if not (comes_from_device or ends_on_device):
        return func(*args, **kwargs)
    name = func.overloadpacket.__name__
    crosses = comes_from_device != ends_on_device or any(each.dim() for each in local)
    takes_host_indices = name in INDEXING and isinstance(args[0], Remote)
    if comes_from_device and crosses and name not in TRANSFERS and not takes_host_indices:
        raise RuntimeError(f"{func} got tensors on two devices")

    plain_args, plain_kwargs = tree_map_only(Remote, lambda each: each.values_on_host, (args, kwargs))
    if "device" in kwargs:
        plain_kwargs["device"] = torch.device("cpu")
    count(func, name, plain_args, blocks=crosses and bool(tensors) and not kwargs.get("non_blocking"))
    results = func(*plain_args, **plain_kwargs)
    if not ends_on_device:
        return tree_map_only(torch.Tensor, torch.clone, results)
    if name in TRANSFERS and tensors and not isinstance(tensors[0], Remote) and func._schema.is_mutable:
        return args[0]
    results = tree_map_only(torch.Tensor, Remote, results)
    return return_and_correct_aliasing(func, args, kwargs, results) if func._schema.is_mutable else results


def count(func, name, args, blocks):
    if name in INDEXING:
        reads_values = any(each is not None and each.dtype is torch.bool for each in args[1])
    else:
        reads_values = not READS_VALUES.isdisjoint(func.tags)
    counts["operations"] += not func.is_view and "empty" not in name
    counts["waits"] += blocks or reads_values
    counts["sorts"] += name in SORTS
    if name in SCATTERED_SUMS and args[0].is_floating_point():
        # Floats that land on one place are added in an order that differs from run to run.
        places = args[2].sort(dim=args[1] if args[2].dim() > 1 else 0).values
        counts["atomic sums"] += bool((places.diff(dim=args[1] if places.dim() > 1 else 0) == 0).any())


def recurrent_step(cell):
    """On an accelerator torch asks for a fused kernel, which the CPU lacks. So the cell runs on the CPU."""

    def run(*args):
        before = counts["waits"]
        results = cell(*tree_map_only(torch.Tensor, torch.Tensor.cpu, args))
        counts["waits"] = before
        return tree_map_only(torch.Tensor, lambda each: each.to(args[0].device, non_blocking=True), results)

    return run


def measured(words):
    from gnngrid.harness.training.loop import Training, fit
    from gnngrid.tasks.batching.replay import Direct
    from gnngrid.variants.stack.settings import NotApplicableError
    from support import make_cell

    class Counting(Direct):
        def run(self, purpose, step, work):
            results = super().run(purpose, step, work)
            if purpose == "train":
                steps.append(dict(counts))
            counts.clear()
            return results

    spec, twin = (make_cell("model.hidden=8", *words) for _ in range(2))
    spec.device = DEVICE
    try:
        model, reference = spec.new_model(), twin.new_model()
    except NotApplicableError:
        return None
    steps = []
    model.runner = Counting()
    fit(model, spec.task, Training(**spec.config["train"]), 0, lambda row: None)
    predictions = spec.task.predict(model.eval(), "test")
    spec.task.table(predictions, "test")
    reference.load_state_dict({name: each.cpu() for name, each in model.state_dict().items()})
    scores = spec.task.score(predictions, "test"), twin.task.evaluate(reference.eval(), "test")
    return steps[-1] | {"scores": scores}


if __name__ == "__main__":
    torch._C._set_only_lift_cpu_tensors(True)
    torch._VF.gru_cell = recurrent_step(torch.gru_cell)
    torch._VF.lstm_cell = recurrent_step(torch.lstm_cell)
    with Everything(), torch.autograd.set_multithreading_enabled(False):
        for line in sys.stdin:
            try:
                print(json.dumps(measured(line.split())), flush=True)
            except Exception as error:
                print(json.dumps({"error": "".join(traceback.format_exception(error, limit=-8))}), flush=True)
