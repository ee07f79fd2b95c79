"""Types and checks for the arguments of layers and tasks. A config is validated against these types."""

from typing import Annotated, TypeAliasType, get_args

from annotated_types import Ge, Gt, Le, Lt

type Count = Annotated[int, Ge(1)]
type Positive = Annotated[float, Gt(0)]
type Share = Annotated[float, Ge(0), Le(1)]
type Rate = Annotated[float, Ge(0), Lt(1)]
type Widths = int | tuple[int, int]


def check_choice(name: str, value: str, choices: TypeAliasType) -> None:
    """Refuse a value that the `Literal` type `choices` does not list."""
    options = get_args(choices.__value__)
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")


def pair_of(in_feats: Widths) -> tuple[int, int]:
    """The widths of the sources and of the destinations."""
    return tuple(in_feats) if isinstance(in_feats, tuple | list) else (in_feats, in_feats)  # pyright: ignore


def check_same_width(in_feats: int, out_feats: int) -> None:
    if in_feats != out_feats:
        raise ValueError(f"the layer keeps its width: in_feats={in_feats} must equal out_feats={out_feats}")


def head_shape(out_feats: int, heads: int, concat: bool = True) -> tuple[int, int]:
    """Return (heads, width). Concatenated heads share the layer's width, and averaged ones each have it."""
    if concat and out_feats % heads:
        raise ValueError(f"heads={heads} must divide the layer's width, {out_feats}")
    return heads, out_feats // heads if concat else out_feats
