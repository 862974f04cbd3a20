"""What an edit of one column rebuilds, and what a load leaves out."""

import re
from dataclasses import replace

import pytest

from ga4flow_pipeline.coordinator import controls, erasure
from tests.coordinator.cloud import HOUR, days_ago
from tests.coordinator.project import BY_COLUMN, CORE, ERASURES, LEAF, LIST, WHOLE_CORE, Model
from tests.coordinator.scenario import Scenario

MODELS = CORE | BY_COLUMN
TABLES = ("sessions", "report", "reader", "kept_reader", "after_kept")


def test_a_new_column_rebuilds_its_model_and_those_that_read_it():
    cloud = Scenario(MODELS, loaded=[2, 1])
    cloud.edit("events", spare=1)
    cloud.look()

    assert cloud.new_actions() == [["events", "reader"]]
    assert cloud.is_clean(*TABLES)


def test_a_protected_model_that_reads_it_processes_its_days_again():
    cloud = Scenario(MODELS, loaded=[2, 1])
    cloud.edit("sessions", spare=1)
    cloud.look()

    assert cloud.new_actions() == [["sessions"], ["kept_reader", "after_kept"]]
    assert cloud.is_clean(*TABLES)


def test_a_rebuild_that_fails_and_is_reverted_still_spares_the_others():
    cloud = Scenario(MODELS, loaded=[3, 2])
    cloud.fail("events")
    cloud.edit("events", spare=1)
    cloud.look()
    cloud.heal()
    cloud.edit("events", spare=0)
    cloud.look(after=HOUR)

    assert cloud.new_actions() == [["events", "reader"]] * 2
    assert cloud.is_clean(*TABLES)


def test_a_rebuild_passes_on_the_days_that_its_model_had_missed():
    daily = replace(CORE["report"], upstream=("weekly",))
    cloud = Scenario({name: CORE[name] for name in CORE if name != "report"}, loaded=[2])
    cloud.request("weekly")
    cloud.run()
    cloud.dataform.deploy(cloud.models | {"report": daily})
    cloud.land(days_ago(1))
    cloud.edit("weekly", spare=1)
    cloud.look()

    assert cloud.is_clean("weekly", "report")


def test_a_rebuild_that_was_also_asked_for_reaches_everything():
    cloud = Scenario(MODELS, loaded=[1])
    cloud.command(controls.set_paused, True)
    cloud.edit("events", spare=1)
    cloud.look()
    cloud.command(controls.rebuild, "events")
    cloud.command(controls.set_paused, False)

    assert {name for run in cloud.new_actions() for name in run} >= set(TABLES)


def test_models_that_an_edit_passes_by_get_new_days_while_it_waits_for_approval():
    cloud = Scenario(MODELS, loaded=[2], consent_above_gib=0.001)
    cloud.edit("events", spare=1)
    cloud.land(days_ago(1))

    assert [each.action for each in cloud.open_incidents()] == ["ga4_shop.reader"]
    assert cloud.is_clean("sessions", "report")
    assert cloud.shop.read("reader").keys() == {days_ago(2)}


def test_a_view_waits_for_approval_if_a_protected_model_would_follow_it():
    ledger = replace(BY_COLUMN["kept_reader"], upstream=("events",))
    cloud = Scenario(CORE | {"kept_reader": ledger}, loaded=[1], consent_above_gib=0.001)
    cloud.edit("events", spare=1)
    cloud.look()
    assert (cloud.new_runs(), cloud.news()) == ([], ["consent"])

    cloud.command(controls.approve)
    assert cloud.new_actions() == [["events"], ["kept_reader"]]


def test_a_rebuild_that_changes_the_clustering_is_priced_for_both_its_scans():
    def usd(**edit):
        cloud = Scenario(MODELS, loaded=[2], consent_above_gib=0.0001, usd_per_tib=1e8)
        cloud.edit("report", **edit)
        cloud.look()
        return float(re.search(r"\$(\d+\.\d+)", cloud.new_alerts()[0].cause)[1])

    assert usd(cluster_by=("day",)) == pytest.approx(2 * usd(code=1), abs=0.011)
    assert usd(code=1) > 1


def as_format_3(model):
    return replace(model, fingerprint=model.text_fingerprints[0], inputs="", text_fingerprints=())


def of_another_make(model):
    return replace(model, fingerprint=model.fingerprint[::-1])


@pytest.mark.parametrize("earlier", [as_format_3, of_another_make])
def test_fingerprints_of_an_earlier_format_carry_over(earlier):
    def as_stored_then(state):
        old = {name: earlier(model) for name, model in state.catalog.models.items()}
        state.catalog = replace(state.catalog, key="earlier", models=old)
        state.built = {name: old[name].fingerprint for name in state.built}

    cloud = Scenario(MODELS, loaded=[1])
    cloud.edit("report", code=1)
    cloud.command(as_stored_then)

    assert cloud.new_actions() == [["report"]]
    assert cloud.new_alerts() == []


def test_a_load_leaves_out_what_cannot_have_changed():
    cloud = Scenario(WHOLE_CORE | BY_COLUMN, loaded=[5])

    def left_out():
        cloud.look()
        cloud.new_runs()
        cloud.land(days_ago(1))
        return {LIST, ERASURES, "events", LEAF} - set(cloud.new_actions()[0])

    assert left_out() == {LIST, ERASURES, LEAF}
    cloud.shop.edits[LEAF] += 1
    assert left_out() == {LIST, ERASURES}
    assert left_out() == {LIST, ERASURES, LEAF}
    cloud.dataform.deploy(cloud.models)  # as with a new description
    assert left_out() == set()

    cloud.shop.drop(LEAF)
    cloud.command(erasure.forget, ["ann"])
    assert cloud.is_clean(LEAF)
    assert len(cloud.shop.read(LIST)) == 1


@pytest.mark.parametrize(
    ("upstream", "runs"),
    [
        ((LEAF,), True),
        ((LEAF, "sessions"), False),
        ((LEAF, "reader"), True),
        ((LEAF, "check"), False),
    ],
)
def test_an_unchanged_view_runs_only_if_nothing_else_holds_its_reader_back(upstream, runs):
    models = WHOLE_CORE | BY_COLUMN | {"after_kept": Model("incremental", upstream)}
    cloud = Scenario(models, loaded=[5])
    cloud.land(days_ago(1))
    assert (LEAF in cloud.new_actions()[0]) == runs


def test_every_load_applies_a_retention_period():
    cloud = Scenario(WHOLE_CORE | BY_COLUMN, loaded=[5], privacy={"retention_days": 400})
    cloud.land(days_ago(1))
    assert ERASURES in cloud.new_actions()[0]
