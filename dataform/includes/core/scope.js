// The scope of this run, from the compilation's vars. They are pasted into SQL, so each is checked.
const DAY_MS = 24 * 60 * 60 * 1000;

function variable(name, pattern, example) {
  const value = dataform.projectConfig.vars[name] || "";
  if (!pattern.test(value)) {
    throw new Error(`The var ${name} is ${JSON.stringify(value)}. Use a value such as "${example}".`);
  }
  return value;
}

function words(name, pattern, example) {
  return variable(name, pattern, example).split(" ").filter(Boolean);
}

const isoDates = new Map();

/** A day as YYYY-MM-DD. Here a day is a number, counted from 1970, so that days can be added to it. */
function isoDate(day) {
  if (!isoDates.has(day)) isoDates.set(day, new Date(day * DAY_MS).toISOString().slice(0, 10));
  return isoDates.get(day);
}

function shardSuffix(day) {
  return isoDate(day).replace(/-/g, "");
}

function parseDay(suffix) {
  const day = Date.UTC(+suffix.slice(0, 4), suffix.slice(4, 6) - 1, +suffix.slice(6)) / DAY_MS;
  if (shardSuffix(day) !== suffix) {
    throw new Error(`The scope names the day ${suffix}, which is not a date. Use YYYYMMDD.`);
  }
  return day;
}

function parseRange(text) {
  const [first, last = first] = text.split("-").map(parseDay);
  if (last < first) throw new Error(`GA4_DAYS has ${text}, which ends before it starts.`);
  return Array.from({ length: last - first + 1 }, (_, n) => first + n);
}

const table = variable("GA4_TABLE", /^events_(intraday_|fresh_)?(\d{8}|\d{0,7}\*)$/, "events_20240105");
const isWildcard = table.endsWith("*");
const prefix = table.replace(/\D/g, "");
const listed = variable("GA4_DAYS", /^(\d{8}(-\d{8})?( |$))*$/, "20240101-20240103 20240105");
const minRows = variable("GA4_MIN_ROWS", /^([1-9]\d*( |$))*$/, "500 450").split(" ");
const loadsExport = variable("GA4_LOAD", /^(true|false)$/, "true") === "true";

if (isWildcard && !listed) {
  throw new Error(`GA4_TABLE is ${table}, so GA4_DAYS must list the days to process.`);
}
const days = [...new Set((listed || prefix).trim().split(" ").flatMap(parseRange))].sort((a, b) => a - b);
const stray = days.map(shardSuffix).find((suffix) => !suffix.startsWith(prefix));
if (loadsExport && stray) {
  throw new Error(`GA4_DAYS has ${stray}, which is not in GA4_TABLE (${table}).`);
}

module.exports = {
  project: variable("GA4_PROJECT", /^[a-z][a-z0-9.:-]*$/, "acme-analytics"),
  dataset: variable("GA4_DATASET", /^\w+$/, "analytics_123456"),
  fields: variable("GA4_FIELDS", /^[\w() ]*$/, "event_name geo(city country)"),
  days,
  forget: words("GA4_FORGET", /^([0-9a-f]{64}( |$))*$/, "a SHA-256 in hex"),
  keepFrom: words("GA4_KEEP_FROM", /^(\d{8})?$/, "20230101").map(parseDay)[0],
  isMigrated: variable("GA4_MIGRATED", /^(true)?$/, "true") === "true",
  intradayDays: words("GA4_INTRADAY", /^(\d{8}( |$))*$/, "20240106")
    .map(parseDay)
    .sort((a, b) => a - b),
  intradayKept: words("GA4_INTRADAY_KEPT", /^(\d{8}( |$))*$/, "20240105").map(parseDay),
  intradayFields: variable("GA4_INTRADAY_FIELDS", /^[\w() ]*$/, "event_name geo(city country)"),
  peers: words("GA4_PEERS", /^[\w ]*$/, "blog shop"),
  // These two name actions as `dataset.table`, and are never pasted into SQL.
  replaced: words("GA4_REPLACED", /^/, "ga4_shop.sessions"),
  unchanged: words("GA4_UNCHANGED", /^/, "ga4_shop.users"),
  minRows: days.map((_, index) => Number(minRows[index] || 1)),
  table,
  isWildcard,
  prefix,
  loadsExport,
  isoDate,
  parseDay,
  shardSuffix,
};
