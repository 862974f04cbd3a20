"""The reports of advertising costs: their settings, their refresh, and tables that are untidy.

What their rows hold is in dataform/tests/google_ads_costs.yaml and ad_costs.yaml.
"""

from datetime import date

import pytest

from cdktf_app.blueprint import Blueprint
from ga4flow.engine import Engine, SqlError
from ga4flow.local.samples import store_sample
from ga4flow.local.warehouse import Warehouse
from ga4flow_pipeline.config import read_config
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_project.compiler import compile_project
from ga4flow_project.files import configured_files
from ga4flow_project.graph import actions_of
from tests.pipeline import CONFIG, day, event, only, open_pipeline

ADS = "google_ads: {dataset: acme-ads.ads, customer_id: 123-456-7890}\n"
STATS = "ads.ads_CampaignBasicStats_1234567890"


def configure(folder, text):
    (folder / "ga4flow.yaml").write_text(CONFIG + text)
    return read_config(folder / "ga4flow.yaml")


def test_the_settings_bring_their_grants_and_the_transfers_sink(tmp_path):
    blueprint = Blueprint(configure(tmp_path, ADS + "ad_costs: sheets.costs\n"))
    grants = blueprint.watched_tables.needed_grants()
    read = {g.on.name for g in grants if g.who.name == "runner" and g.role.endswith("dataViewer")}
    assert read == {"ads", "sheets"}
    (sink,) = (each for each in blueprint.sinks if each.project == "acme-ads")
    assert "ads/tables/p_ads_CampaignBasicStats_1234567890" in sink.filter
    assert not any("sheets" in each.filter for each in blueprint.sinks)


@pytest.mark.parametrize("off", ["models: false", "core_models: {google_ads_daily: false}"])
def test_a_report_that_is_off_watches_nothing(tmp_path, off):
    (property,) = configure(tmp_path, f"{ADS}{off}\n").all_properties()
    assert property.settings.watched_tables == {}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("google_ads: {dataset: ads}", "customer_id"),
        ("google_ads: {dataset: ads, customer_id: 12345}", "ten digits"),
        ("google_ads: {dataset: '`ads`', customer_id: 1234567890}", "no backticks"),
        ("google_ads: {dataset: ga4_shop, customer_id: 1234567890}", "which the pipeline writes"),
        ("ad_costs: costs", "DATASET.TABLE"),
        ("ad_costs: ga4_shop.costs", "which the pipeline writes"),
        ("ad_costs: costs.csv", "under samples"),
        ("ad_costs: {table: a.b, date_format: dd/mm/yyyy}", "%d/%m/%Y"),
    ],
)
def test_a_bad_setting_says_what_to_write(tmp_path, text, advice):
    with pytest.raises(Ga4flowError, match=advice):
        configure(tmp_path, text)


@pytest.mark.slow
def test_a_transfer_may_be_empty_restate_any_day_or_go_missing(project):
    models = only("channels_daily", "google_ads_daily", "ad_costs_daily", "ad_costs_are_converted")
    configure(project, f"{ADS}ad_costs: sheets.costs\n{models}")
    sql = "SELECT date, cost, cost_home, sessions, is_complete FROM google_ads_daily ORDER BY date"
    click = {"page_location": "https://x.example/?gclid=x&gad_campaignid=20418800731"}
    with open_pipeline(project, is_last=True) as pipeline:
        runtime = pipeline.runtime

        def load(table, name, text):
            (project / "load.csv").write_text(text)
            store_sample(pipeline.warehouse, table, project / "load.csv", pipeline.now, day(1))
            runtime.announce_table(f"google_ads_1234567890_{name}")
            runtime.drain()

        pipeline.play(2, [event(2, params=click)])
        assert runtime.failures() == []
        assert pipeline.rows(sql) == [(day(2), 0, 0, 1, False)]
        assert pipeline.rows("SELECT * FROM ad_costs_daily") == []

        # A backfill goes far beyond the transfer's refresh window.
        header = "segments_date,customer_id,campaign_id,metrics_cost_micros\n"
        rows = (f"{each},1234567890,20418800731,2500000\n" for each in ("2020-01-01", day(2)))
        load(STATS, "campaign_stats", header + "".join(rows))
        accounts = "_DATA_DATE,customer_id,customer_currency_code\n2024-03-02,1234567890,SEK\n"
        load("ads.ads_Customer_1234567890", "accounts", accounts)
        assert pipeline.rows(sql) == [
            (date(2020, 1, 1), 2.5, None, 0, False),
            (day(2), 2.5, None, 1, True),
        ]

        pipeline.play(2, [event(2, params=click), event(2, "u2", params=click)])
        assert pipeline.rows(sql)[1] == (day(2), 2.5, None, 2, True)
        ((warning,),) = pipeline.rows("SELECT * FROM ga4_assertions_shop.ad_costs_are_converted")
        assert "has costs in SEK" in warning

        pipeline.warehouse.rows(f"DROP TABLE {STATS}")
        pipeline.play(3, [event(3, "u3")])
        assert [each.action for each in runtime.failures()] == ["ga4_reports_shop.google_ads_daily"]
        assert pipeline.rows("SELECT MAX(session_date) FROM channels_daily") == [(day(3),)]


SHEETS = {
    "": {
        "DATE '2024-03-01' AS Day, NUMERIC '1.5' AS Cost": (1, 1.5, "EUR"),
        "TIMESTAMP '2024-03-01 10:00:00' AS date, 2 AS cost_usd": (1, 2, "USD"),
        "20240301 AS date, '1,23,456.5' AS Amount_spent, 'inr' AS Currency": (1, 123456.5, "INR"),
        "'2024-02' AS month, '£29' AS spend": (29, 29, "GBP"),
        "DATE '2024-02-01' AS month, 29 AS spend": (29, 29, "EUR"),
        "DATE '2024-02-01' AS date, '2024-02' AS month, 29 AS spend": (1, 29, "EUR"),
        "'01/03/2024' AS date, 1 AS cost": "set ad_costs.date_format",
        "'0024-03-01' AS date, 1 AS cost": "has no date",
        "NULL AS date, 1 AS cost": "has no date",
        "'2024-03-02' AS date, '2024-03-01' AS end_date, 1 AS cost": "no period",
        "'2024-03-01' AS date, '12,50' AS cost": "set ad_costs.decimal_mark",
        "'2024-03-01' AS date, 'tbd' AS cost": "is no amount",
        "'2024-03-01' AS date, 1e300 AS cost": "is no amount",
        "'2024-03-01' AS date, 1 AS Betrag": "Name them in ad_costs.columns",
    },
    ", decimal_mark: ',', date_format: '%b %Y', columns: {cost: Betrag (netto)}, currency: CHF": {
        "'Feb 2024' AS date, '1.234,5' AS Betrag__netto_": (29, 1234.5, "CHF"),
        "'Feb 2024' AS date, 1.234 AS Betrag__netto_": (29, 1.234, "CHF"),
        "'Feb 2024' AS date, '12.50' AS Betrag__netto_": "set ad_costs.decimal_mark",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("options", SHEETS, ids=["usual", "own"])
def test_a_row_of_costs_is_read_or_refused_by_name(project, options):
    config = configure(project, f"currency: EUR\nad_costs: {{table: sheets.costs{options}}}\n")
    overrides = {"schemaSuffix": "shop", "vars": {"GA4_DATASET": "analytics_111"}}
    graph = compile_project(configured_files(project / "dataform", config), overrides)
    (model,) = (each for each in actions_of(graph) if each.table == "ad_costs_daily")
    costs = model.compiled["query"].partition(",\n\nresults AS")[0]
    sql = f"{costs} SELECT COUNT(*), SUM(micros) / 1000000, MIN(currency) FROM costs"
    with Warehouse.open(project / "sheets.duckdb") as warehouse:
        engine = Engine(warehouse.connection)
        engine.run("CREATE SCHEMA sheets")
        for cells, expected in SHEETS[options].items():
            engine.run(f"CREATE OR REPLACE TABLE sheets.costs AS SELECT 'x' AS source, {cells}")
            if isinstance(expected, str):
                with pytest.raises(SqlError, match=expected):
                    list(engine.query(sql))
            else:
                assert [tuple(row) for row in engine.query(sql)] == [expected], cells
