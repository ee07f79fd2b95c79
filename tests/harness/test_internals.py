"""The private names of Hydra, OmegaConf and W&B. Nothing here imports the harness, which needs them."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

HARNESS = Path(__file__).parents[2] / "harness"
LOADER = "hydra._internal.config_loader_impl:ConfigLoaderImpl"
# Each name, with the first of its parameters.
PRIVATE = {
    "hydra._internal.callbacks:Callbacks": "config",
    LOADER: "config_search_path",
    f"{LOADER}._process_config_searchpath": "self config_name parsed_overrides repo",
    f"{LOADER}._compose_config_from_defaults_list": "self defaults repo",
    f"{LOADER}._apply_overrides_to_config": "overrides cfg",
    "hydra._internal.config_repository:CachingConfigRepository": "delegate",
    "hydra._internal.core_plugins.basic_sweeper:BasicSweeper.split_arguments": "overrides max_batch_size",
    "hydra._internal.defaults_list:create_defaults_list": "repo config_name overrides_list prepend_hydra",
    "hydra._internal.hydra:Hydra": "task_name config_loader",
    "hydra._internal.hydra:Hydra.compose_config": "self config_name overrides run_mode",
    "hydra._internal.hydra:Hydra.show_cfg": "self config_name overrides cfg_type package resolve",
    "hydra._internal.hydra:Hydra.show_info": "self info config_name overrides",
    "hydra._internal.utils:_locate": "path",
    "hydra._internal.utils:create_config_search_path": "search_path_dir",
    "omegaconf._utils:get_yaml_loader": "",
    "wandb:Settings.read_system_settings": "self",
    "wandb.sdk.wandb_setup:_WandbSetup.assert_service": "self",
    "wandb.sdk.lib.service.service_connection:ServiceConnection.inform_finish": "self run_id",
}


@pytest.mark.parametrize("name", PRIVATE)
def test_a_private_name_is_where_it_was(name):
    advice = f"an upgrade has moved or changed {name}: adapt harness/internals.py"
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        pytest.fail(advice, pytrace=False)
    expected = PRIVATE[name].split()
    assert list(inspect.signature(found).parameters)[: len(expected)] == expected, advice


def test_wandb_still_has_its_private_setting():
    fields = pkgutil.resolve_name("wandb:Settings").model_fields
    assert "x_save_requirements" in fields, "an upgrade has renamed it: adapt harness/internals.py"


def test_one_file_has_them_all():
    private = re.compile(r"\b(hydra|omegaconf|wandb|loader)\._[a-z]|wandb\.sdk|\bx_save|assert_service")
    assert [path.name for path in HARNESS.rglob("*.py") if private.search(path.read_text())] == [
        "internals.py"
    ]
