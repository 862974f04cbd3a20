import json

import pytest

from tests.cookbook.costs import write_samples
from tests.models.generated import every_option, mixed_day
from tests.pipeline import copy_project, day, make_project, open_pipeline


@pytest.fixture
def with_every_option(build_once, tmp_path):
    """A pipeline with every option on, which has loaded `mixed_day` 1 to 4 as a backfill."""

    def build(folder):
        samples = json.dumps(write_samples(folder, [day(number) for number in (1, 2, 3)]))
        with open_pipeline(make_project(folder, f"{every_option()}samples: {samples}\n")) as built:
            for number in (1, 2, 3, 4):
                built.store(number, mixed_day(number))
            built.sweep()
            assert built.runtime.failures() == []

    project = copy_project(build_once("every-option", build), tmp_path)
    with open_pipeline(project, is_last=True) as pipeline:
        yield pipeline
