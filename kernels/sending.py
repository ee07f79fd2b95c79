import torch
from torch import Tensor

# torch keeps pinned memory for later copies, which a whole graph that is sent once does not need.
MOST_PINNED_BYTES = 2**24


def sent(values: Tensor, device: torch.device) -> Tensor:
    """Return the values on the device. The host does not wait for a small copy to a GPU."""
    if device.type == "cuda" and values.is_cpu and values.nbytes <= MOST_PINNED_BYTES:
        values = values.pin_memory()
    return values.to(device, non_blocking=device.type != "cpu")
