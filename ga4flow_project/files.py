"""The files of a Dataform project, as Dataform is given them."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from ga4flow_pipeline.config import Config
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.shard import shard_table
from ga4flow_project.settings_file import SETTINGS_FILE, settings_json

_SETTINGS = ("dataform.json", "workflow_settings.yaml", "package.json")
_SOURCES = (".js", ".json", ".md", ".sql", ".sqlx", ".yaml", ".yml")


def project_files(folder: Path) -> dict[str, str]:
    """Returns each file's text by its path. Credentials, tests and packages are left out."""
    names = [name for name in _SETTINGS if (folder / name).is_file()]
    names += [*_sources(folder, "definitions"), *_sources(folder, "includes")]
    files = {}
    for name in sorted(names, key=lambda name: name.split("/")):
        path = f"{folder}/{name}"  # a Path takes as long to make as the file takes to read
        try:
            with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123
                files[name] = file.read()
        except UnicodeDecodeError as error:
            raise Ga4flowError(f"{Path(path)} is not UTF-8 text. Save it as UTF-8.") from error
    return files


def _sources(folder: Path, part: str) -> Iterator[str]:
    """Yields the sources under `part`, much faster than `rglob`, since every run asks often."""
    for entry in list(os.scandir(folder / part)) if (folder / part).is_dir() else ():
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _sources(folder, f"{part}/{entry.name}")
        elif entry.name.endswith(_SOURCES) and entry.is_file():
            yield f"{part}/{entry.name}"


def configured_files(folder: Path, config: Config) -> dict[str, str]:
    return project_files(folder) | {SETTINGS_FILE: settings_json(config, folder)}


def check_committed_settings(folder: Path, config: Config) -> None:
    """Dataform reads a linked repository as it is, so the generated file has to be in it."""
    if project_files(folder).get(SETTINGS_FILE) != settings_json(config, folder):
        raise Ga4flowError(
            f"{folder / SETTINGS_FILE} does not match the config, and linked_repository is set. "
            "Run `ga4flow settings`, and commit the file."
        )


def deployed_files(folder: Path, config: Config) -> dict[str, str]:
    """Returns the project with the config's values as its defaults, which the console uses."""
    files = configured_files(folder, config)
    path = folder / "dataform.json"
    if path.name not in files:
        raise Ga4flowError(f"There is no {path}. Keep the dataform folder beside the config.")
    try:
        settings = json.loads(files[path.name])
    except ValueError as error:
        raise Ga4flowError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(settings, dict) or not isinstance(settings.setdefault("vars", {}), dict):
        raise Ga4flowError(f"{path} must hold an object, with its vars in an object.")
    property = config.dev_property
    settings |= {
        "defaultDatabase": config.project,
        "defaultLocation": property.location,
        "schemaSuffix": config.dev_suffix,
    }
    variables = settings["vars"]
    variables |= {"GA4_PROJECT": property.export_project, "GA4_DATASET": property.dataset}
    if start := property.settings.start_date:
        variables["GA4_TABLE"] = max(str(variables.get("GA4_TABLE", "")), shard_table(start))
    return files | {path.name: json.dumps(settings, indent=2) + "\n"}
