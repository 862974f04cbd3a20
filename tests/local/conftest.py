import pytest

from tests.pipeline import copy_project, event, ga4flow, make_small_project, write


@pytest.fixture
def loaded(build_once, tmp_path, monkeypatch):
    """The working folder, as a small project whose warehouse has one day, of the user `kept`."""

    def build(folder):
        ga4flow("run", write(make_small_project(folder), 1, [event(1, "kept")]))

    monkeypatch.chdir(tmp_path)
    return copy_project(build_once("one-day", build), tmp_path)
