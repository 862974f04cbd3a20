// The scope of an hourly run: the days that have an intraday table and are not loaded yet.
const { sqlOf } = require("includes/core/reach");
const scope = require("includes/core/scope");
const { core_models, intraday } = require("includes/core/settings");
const { shards } = require("includes/core/shard");

const days = scope.intradayDays;
const table = intraday === "fresh" ? "events_fresh_*" : "events_intraday_*";
const date = (day) => `DATE '${scope.isoDate(day)}'`;
const onDays = (column, some) => (some.length ? `${column} IN (${some.map(date).join(", ")})` : "FALSE");

/** A condition for all days but these. It has no NOT, so that a delete is sure to be one of whole partitions, which is free. */
function otherThan(kept) {
  if (!kept.length) return `event_date >= ${date(0)}`;
  const gaps = kept.slice(1).map((day, n) => `(event_date > ${date(kept[n])} AND event_date < ${date(day)})`);
  return [`event_date < ${date(kept[0])}`, ...gaps, `event_date > ${date(kept[kept.length - 1])}`].join(" OR ");
}

/**
 * The fragments for a model whose days do not depend on each other. It keeps each day whose intraday table has not
 * changed, as yesterday's often has not, and replaces all its other rows in one transaction.
 */
function changedDays(ctx) {
  const isPartialBuild = ctx.incremental();
  const kept = days.filter((day) => isPartialBuild && scope.intradayKept.includes(day));
  const changed = days.filter((day) => !kept.includes(day));
  return {
    /** How to read the changed days from the export, if there are any. */
    shard: changed.length > 0 && shards(table, "", changed, scope.intradayFields),
    /** A condition for the rows that are not kept. Where it can, it spares the reading of event_date. */
    filter: kept.length ? `(${otherThan(kept)})` : "TRUE",
    begin: isPartialBuild ? `BEGIN TRANSACTION;\nDELETE FROM ${ctx.self()} WHERE ${otherThan(kept)}` : "",
    commit: isPartialBuild ? "COMMIT TRANSACTION" : "",
  };
}

module.exports = {
  changedDays,
  /** A query for the intraday rows as `events` would show them. */
  events: (ctx) =>
    sqlOf(ctx, "events", {
      base_events: `(SELECT * EXCEPT (user_digest, changed_event) FROM ${ctx.ref("intraday_events")})`,
    }),
  table,
  isOn: Boolean(intraday),
  hasSessions: Boolean(intraday) && core_models.sessions && core_models.sessions_live && core_models.intraday_sessions,
  /** The columns of session_days that sessions does not read, and an hourly run need not pay for. */
  onlyForReports:
    "repeated_views, invalid_counts, events_with_email, pages, funnel_hits, screen_views, is_active, missing_id, bad_values, " +
    "page_totals, session_hash, searches, has_first_visit, is_active_user",
  /** The day on which a row's ga_session_id was made, by its device's clock. Any number will do: equal ids have equal days. */
  idDay: "DIV(ga_session_id, 24 * 60 * 60)",
  /** A condition for the intraday days. */
  on: (column) => onDays(column, days),
  /** A condition for the days before the last of them. */
  beforeLast: (column) => `${column} < ${date(days[days.length - 1] ?? 0)}`,
  /** A condition for the one day that is `back` days before the first of them. */
  earlier: (column, back) => (days.length ? `${column} = ${date(days[0] - back)}` : "FALSE"),
  /** A condition for the other days, from `back` days before the first of them to the last that their sessions can reach. */
  before: (column, back) =>
    days.length
      ? `${column} BETWEEN ${date(days[0] - back)} AND ${date(days[days.length - 1] + 2)} AND ${column} NOT IN (${days.map(date).join(", ")})`
      : "FALSE",
};
