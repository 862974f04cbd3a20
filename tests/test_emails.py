"""No email address reaches an alert, the state, `status`, the report or a diff."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from publicsuffixlist import PSLFILE

from ga4flow.report.lineage import shorten
from ga4flow_pipeline.coordinator.settle import LONGEST_CAUSE
from ga4flow_pipeline.coordinator.state import decode_state, encode_state
from ga4flow_pipeline.emails import mask_emails
from tests.coordinator.cloud import days_ago
from tests.coordinator.scenario import Scenario
from tests.pipeline import add_model, event, ga4flow, write
from tests.warehouse.fragments import evaluate

MASKING = 'maskEmails("text")'
CASES = {
    "/unsubscribe/jane@example.com?x=1": "/unsubscribe/(email)?x=1",
    "?to=Jane.Doe+news@Mail.Example.co.uk&b=2": "?to=(email)&b=2",
    "?to=jane%40example.com": "?to=(email)",
    "?to=jane%2Bnews%2540example%252Ecom": "?to=(email)",
    "?next=%2Fu%2Fjane%40example.com%3Fa%3D1": "?next=%2Fu%2F(email)%3Fa%3D1",
    "a@example.com,b@example.org%20c%40example.net": "(email),(email)%20(email)",
    "Ask o'neil@example.com.": "Ask (email).",
    "jürgen@müller.de": "(email)",
    "ab\u00b5@example.com \u2d00@example.com": "(email) (email)",
    "j%C3%BCrgen%40m%C3%BCller.de": "(email)",
    "?to=%6A%61%6E%65%40%65%78%2E%63%6F%6D": "?to=(email)",
    "j&#97;ne&#64;example&#46;com": "(email)",
    "12345@163.com": "(email)",
    "/img/logo@2x.png": "/img/logo@2x.png",
    "/img/logo@2x.svg": "/img/logo@2x.svg",
    "node_modules/@dataform/core": "node_modules/@dataform/core",
    "@dataform/core@3.0.2": "@dataform/core@3.0.2",
    "/@jane.doe/posts": "/@jane.doe/posts",
    "/maps/@51.5,-0.12": "/maps/@51.5,-0.12",
    "SELECT @@error.message": "SELECT @@error.message",
}


def test_addresses_are_masked_and_their_likenesses_are_not():
    assert {text: mask_emails(text) for text in CASES} == CASES


def test_the_tables_mask_the_same_cases():
    found = evaluate("emails", MASKING, [{"text": text} for text in CASES])
    assert dict(zip(CASES, found, strict=True)) == CASES


def test_the_tables_tell_each_file_type_from_each_top_level_domain():
    rules = (line for line in Path(PSLFILE).read_text().splitlines() if line[:2] not in ("", "//"))
    endings = sorted({rule.rpartition(".")[2] for rule in rules})
    types = "avif css gif html jpeg jpg js json min min.js pdf png svg webp SVG JS"
    files = [f"/app@1.2.{each}" for each in types.split()]
    texts = [*files, *(f"jane@example.{each}" for each in endings)]
    found = evaluate("emails", MASKING, [{"text": text} for text in texts])
    assert sorted(text for text in found if not text.startswith("(email)")) == sorted(files)
    assert len(found) > 1000


def test_a_service_account_stays_since_a_refusal_is_fixed_with_it():
    refusal = "Access denied for runner@acme.iam.gserviceaccount.com, as asked by "
    assert mask_emails(f"{refusal}'jane@example.com'") == f"{refusal}'(email)'"


def test_an_address_is_masked_before_it_is_clipped():
    cloud = Scenario()
    cloud.fail("sessions", cause=f"{'.' * (LONGEST_CAUSE - 12)} jane@example.com")
    cloud.land(days_ago(1))
    (alert,) = cloud.new_alerts()
    assert alert.cause.endswith(" (email)")
    assert replace(alert, cause="jane@example.com").facts()["Cause"] == "(email)"
    assert shorten("From jane@example.com", 15) == "From (email)"


def test_a_state_that_already_holds_an_address_gives_none():
    failure = {"at": "2024-01-01T00:00:00Z", "action": "a.b", "cause": "Bad jane@example.com"}
    state = decode_state(json.dumps({"version": 2, "last_failure": failure}).encode(), "shop")
    assert b"Bad (email)" in encode_state(state)


@pytest.mark.slow
def test_rows_and_errors_that_quote_an_address_are_masked_everywhere(small_project):
    config = 'config {{ type: "{}", tags: [ga4.dailyTag] }}\nSELECT {} FROM ${{ref("events")}}'
    add_model(small_project, "rows", config.format("assertion", "user_pseudo_id"))
    add_model(small_project, "cast", config.format("table", "CAST(user_pseudo_id AS INT64) AS n"))
    file = write(small_project, 1, [event(1, "jane@example.com")])
    status = ("status", "--warehouse", "ga4flow.duckdb")
    outputs = [ga4flow("run", file, exit_code=1).output]
    outputs += [ga4flow(*status, *more, exit_code=1).output for more in ([], ["--format", "json"])]
    ga4flow("report")
    outputs.append((small_project / "ga4flow.report.html").read_text("utf-8"))
    for output in outputs:
        assert output.count("(email)") >= 2
        assert "jane@" not in output
