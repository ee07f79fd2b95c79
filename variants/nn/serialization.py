import safetensors.torch
from torch import nn


def weights_bytes(model: nn.Module) -> bytes:
    """The model's state as a safetensors file, which needs copies of tensors that share memory."""
    return safetensors.torch.save(
        {key: value.cpu().contiguous().clone() for key, value in model.state_dict().items()}
    )
