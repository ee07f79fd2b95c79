import torch
from torch import Tensor


def sent(values: Tensor, device: torch.device) -> Tensor:
    """Return the values on the device. The host does not wait for a copy to a GPU."""
    if device.type == "cuda" and values.is_cpu:
        values = values.pin_memory()
    return values.to(device, non_blocking=device.type != "cpu")
