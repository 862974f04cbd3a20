from pathlib import Path

import pytest

from cdktf_app.deployment import read_deployment
from ga4flow_pipeline.config import Config, read_config
from tests.cloud.conftest import _loopback_only, serve  # noqa: F401
from tests.conftest import REPOSITORY
from tests.infra.synthesized import Stack

OWN, FULL = REPOSITORY / "ga4flow.yaml", REPOSITORY / "examples/full.yaml"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need a stack as slow, since starting CDKTF takes seconds."""
    for item in items:
        if {"synthesize", "synthesize_once", "stack"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def _write_pipeline(config: Config, path: Path, folder: Path) -> Path:
    from cdktf_app.stacks import pipeline

    return pipeline.synthesize(read_deployment(config, path), folder)


def _write_bootstrap(config: Config, path: Path, folder: Path) -> Path:
    from cdktf_app.stacks import bootstrap

    return bootstrap.synthesize(config, config.github, folder)


@pytest.fixture(scope="session")
def synthesize(tmp_path_factory):
    def synthesize(config: Config, path: Path = OWN) -> Stack:
        return Stack(config, _write_pipeline(config, path, tmp_path_factory.mktemp("out")))

    return synthesize


@pytest.fixture(scope="session")
def synthesize_once(build_once):
    """Like `synthesize`, for a stack that all workers share under a name."""

    def synthesize_once(name: str, config: Config, path: Path, write=_write_pipeline) -> Stack:
        built = build_once(f"stack-{name}", lambda folder: write(config, path, folder))
        (folder,) = built.glob("stacks/*")
        return Stack(config, folder)

    return synthesize_once


@pytest.fixture(scope="session")
def smallest(synthesize_once):
    """Not the repository's ga4flow.yaml, which its user will change."""
    settings = {"project": "acme-analytics", "region": "europe-west1", "location": "EU"}
    shop = {"dataset": "analytics_123456", "start_date": "2024-01-01"}
    config = Config.model_validate(settings | {"properties": {"shop": shop}})
    return synthesize_once("smallest", config, OWN)


@pytest.fixture(scope="session")
def own(synthesize_once):
    return synthesize_once("own", read_config(OWN), OWN)


@pytest.fixture(scope="session")
def full(synthesize_once):
    return synthesize_once("full", read_config(FULL), FULL)


@pytest.fixture(scope="session")
def bootstrap(synthesize_once):
    return synthesize_once("bootstrap", read_config(FULL), FULL, _write_bootstrap)


@pytest.fixture(params=["smallest", "full"])
def stack(request):
    return request.getfixturevalue(request.param)
