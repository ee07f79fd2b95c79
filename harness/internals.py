"""Every private name of Hydra, OmegaConf and W&B that gnngrid uses.

An upgrade may move any of them. tests/harness/test_internals.py then says which.
"""

from typing import Any

from hydra._internal.callbacks import Callbacks as Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository as CachingConfigRepository
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper as BasicSweeper
from hydra._internal.defaults_list import create_defaults_list as create_defaults_list
from hydra._internal.hydra import Hydra as Hydra
from hydra._internal.utils import _locate
from hydra._internal.utils import create_config_search_path as create_config_search_path
from omegaconf._utils import get_yaml_loader as get_yaml_loader

# Hydra's public `get_object` would also log its errors.
locate = _locate


class ConfigLoader(ConfigLoaderImpl):
    """Hydra's loader with the steps of composing made public, so that a grid's runs can share them."""

    extend_search_path = ConfigLoaderImpl._process_config_searchpath
    merge_defaults = ConfigLoaderImpl._compose_config_from_defaults_list
    apply_overrides = staticmethod(ConfigLoaderImpl._apply_overrides_to_config)


def wandb_settings_files(wandb: Any, folder: str) -> dict[str, str]:
    """Read what `wandb init` and `wandb disabled` have written."""
    return wandb.Settings(root_dir=folder).read_system_settings().all()


def release_wandb_id(wandb: Any, run_id: str) -> None:
    """W&B's service holds on to the id of a run that could not start."""
    wandb.setup().assert_service().inform_finish(run_id)


def wandb_lists_packages(is_wanted: bool) -> dict[str, Any]:
    return {"x_save_requirements": is_wanted}
