"""A test's rows give the shard that they would give as a user's JSON file."""

import pytest

from ga4flow.local.files.exports import read_exports
from ga4flow.local.warehouse import connect
from ga4flow.model_tests.exports import export_of_rows
from ga4flow_pipeline.errors import Ga4flowError
from tests.pipeline import day, event, write

SALE = {"value": 5, "currency": "USD", "items": [{"item_id": "tent", "price": 2.5}]}


@pytest.mark.parametrize(
    ("row", "suffix"),
    [
        (event(1, name="purchase", params=SALE, fields={"geo": {"city": "Åre"}}), ".parquet"),
        (event(1, None, session=None), ".parquet"),
        (event(1, fields={"items": [{"item_id": "tent", "item_params": None}]}), ".parquet"),
        (event(1, 7), ".json"),
        (event(1, params={"is_member": True}), ".json"),
        (event(1, fields={"batch_page_id": "12"}), ".json"),
    ],
)
def test_rows_are_read_as_json_only_if_a_value_needs_converting(tmp_path, row, suffix):
    own = export_of_rows(day(1), [row], tmp_path)
    (read,) = read_exports([write(tmp_path / "json", 1, [row])], print)
    assert own.label.endswith(suffix)
    with connect() as connection:
        one, other = (connection.sql(each.query) for each in (own, read))
        assert (one.description, one.fetchall()) == (other.description, other.fetchall())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"is_active_user": "maybe"}, "is_active_user"),
        ({"event_timestamp": 1_709_287_200}, "event_timestamp in seconds"),
        ({"user_first_touch_timestamp": 1_709_287_200}, "user_first_touch_timestamp in seconds"),
        ({"event_date": "20240309"}, "another event_date"),
    ],
)
def test_a_value_that_the_days_export_cannot_hold_is_refused(tmp_path, fields, cause):
    with pytest.raises(Ga4flowError, match=cause):
        export_of_rows(day(1), [event(1, fields=fields)], tmp_path)


def test_true_is_no_number():
    with pytest.raises(ValueError, match=r"Write fields: \{event_value_in_usd: 1\.5\}"):
        event(1, fields={"event_value_in_usd": True})
