"""Evaluates the SQL that an include gives, with no pipeline around it."""

import csv
import json

from ga4flow.engine import Engine
from ga4flow.local.warehouse import connect
from ga4flow_pipeline.config import Config
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import project_files
from ga4flow_project.graph import actions_of, compile_errors
from ga4flow_project.resources import CORE_MODELS
from ga4flow_project.settings_file import SETTINGS_FILE, settings_json


def config_with(settings):
    return Config.model_validate(
        {
            "project": "acme-analytics",
            "region": "europe-west1",
            "location": "EU",
            "properties": {"shop": {"dataset": "analytics_111", **settings}},
        }
    )


def compile_with(files, settings, **variables):
    own = {SETTINGS_FILE: settings_json(config_with(settings), CORE_MODELS)}
    return compile_project(files | own, {"vars": {"GA4_DATASET": "analytics_111", **variables}})


def fragment(include, call, settings=None):
    """Returns the SQL that the call gives."""
    files = {k: v for k, v in project_files(CORE_MODELS).items() if "definitions/" not in k}
    files["definitions/probe.js"] = f'publish("probe", require("includes/core/{include}").{call})'
    graph = compile_with(files, settings or {})
    assert compile_errors(graph) == ()
    (probe,) = actions_of(graph)
    return probe.compiled["query"]


def evaluate(include, call, rows, settings=None):
    """Returns the call's value for each row, whose keys are the columns that it may name."""
    value = fragment(include, call, settings)
    structs = ", ".join(
        "STRUCT({})".format(", ".join(f"{json.dumps(v)} AS {k}" for k, v in row.items()))
        for row in rows
    )
    sql = f"SELECT {value} FROM UNNEST([{structs}]) WITH OFFSET n ORDER BY n"
    with connect() as connection:
        return [value for (value,) in Engine(connection).query(sql)]


def dbt_cases(shared_data, name):
    with (shared_data / "dbt-ga4-cases" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))
