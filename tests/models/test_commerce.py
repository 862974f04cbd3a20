"""The settings for revenue, and sales that depend on days which arrive in any order."""

import random
import shutil

import pytest

from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import project_files
from ga4flow_project.graph import actions_of, script_of
from ga4flow_project.resources import CORE_MODELS
from tests.pipeline import CONFIG, event, open_pipeline

MODELS = (
    "staging/commerce_events staging/item_days core/transactions core/transaction_items "
    "reporting/sales_daily reporting/items_daily"
)


def settings_of(folder, top, own=""):
    file = folder / "ga4flow.yaml"
    file.write_text(CONFIG.replace("analytics_111", f"analytics_111, {own}") + top)
    return read_config(file).property_named("shop").settings


@pytest.mark.parametrize(
    ("top", "advice"),
    [
        ("currency: eur", "three-letter code"),
        ("exchange_rates: {euro: 1.1}", "three-letter code"),
        ("exchange_rates: {EUR: 0}", "exchange_rates.EUR"),
        ("exchange_rates: {EUR: .nan}", "exchange_rates.EUR"),
        ("exchange_rates: {USD: 0.9}", "Remove this rate, or set currency"),
        ("currency: EUR\nexchange_rates: {EUR: 1.1}", "which is EUR"),
    ],
)
def test_a_bad_currency_or_rate_is_refused(tmp_path, top, advice):
    with pytest.raises(Ga4flowError, match=advice):
        settings_of(tmp_path, top)


@pytest.mark.parametrize(
    ("own", "rates"),
    [
        ("exchange_rates: {USD: 1}", {"SEK": 0.09, "USD": 1}),
        ("exchange_rates: {USD: 0.9}", {"SEK": 0.09, "USD": 0.9}),
        ("currency: EUR", {"SEK": 0.09}),
        ("currency: GBP", {}),
    ],
)
def test_rates_are_inherited_only_with_their_currency(tmp_path, own, rates):
    top = "currency: EUR\nexchange_rates: {SEK: 0.09}"
    assert settings_of(tmp_path, top, own).exchange_rates == rates


@pytest.mark.slow
def test_only_the_tables_with_a_buyer_type_are_rewritten_for_a_year():
    graph = compile_project(project_files(CORE_MODELS), {"vars": {"GA4_DAYS": "20240101"}})
    reaching = {
        action.table
        for action in actions_of(graph)
        if action.kind == "incremental"
        and "DATE '2025-07-24'" in script_of(action.increment(["event_date"]))
    }
    assert reaching == {"transactions", "sales_daily"}


def shopping(number, seed):
    """Returns a day on which few devices, members, orders and products meet in every way."""
    dice = random.Random(seed)
    rows = []
    for _ in range(40):
        item = {"item_id": dice.choice("ab"), "item_revenue": dice.randint(1, 9)}
        name = dice.choice(["purchase", "purchase", "refund", "select_item", "view_item_list"])
        if name != "purchase":
            item["item_list_name"] = dice.choice("xyz")
        params = {
            "transaction_id": f"T{dice.randint(1, 30)}",
            "value": dice.randint(1, 3),
            "currency": dice.choice(["USD", "EUR"] if seed % 2 else ["USD"]),
        }
        fields = {
            "items": [item],
            "user_id": dice.choice([None, None, f"m{dice.randint(1, 9)}"]),
            "event_value_in_usd": dice.uniform(1, 3),
        }
        user, at = f"u{dice.randint(1, 15)}", f"1{dice.randint(0, 3)}:00"
        rows.append(event(number, user, at, name=name, params=params, fields=fields))
    return rows


@pytest.mark.slow
def test_sales_out_of_order_equal_a_rebuild(small_project):
    for name in MODELS.split():
        path = f"definitions/{name}.sqlx"
        shutil.copy(CORE_MODELS / path, small_project / "dataform" / path)
    (small_project / "ga4flow.yaml").write_text(f"{CONFIG}currency: EUR\nrepeat_buyer_days: 60\n")
    with open_pipeline(small_project, is_last=True) as pipeline:
        for number, seed in [(70, 2), (8, 4), (38, 6), (1, 1), (8, 3)]:
            pipeline.play(number, shopping(number, seed))
        pipeline.assert_equal_to_a_clean_build()

        revenue = "SELECT ROUND(SUM(revenue_usd), 6), ROUND(SUM(revenue_home), 6) FROM {}".format
        assert pipeline.rows(revenue("items_daily")) == pipeline.rows(revenue("transaction_items"))
        assert pipeline.rows(revenue("sales_daily")) == pipeline.rows(revenue("transactions"))
        # The last sale in euros is 30 days before the third day, and too long before the fourth.
        unconverted = "SELECT SUM(unconverted) > 0 FROM sales_daily GROUP BY event_date"
        found = pipeline.rows(f"{unconverted} ORDER BY event_date")
        assert found == [(False,), (False,), (False,), (True,)]
