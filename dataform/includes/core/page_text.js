// The text that session_days takes from a row of events, made safe for the reports.
const { hasEmail, maskEmails } = require("includes/core/emails");
const { quote, struct } = require("includes/core/text");
const { LONGEST_TEXT } = require("includes/core/values");

/** GA4's limit for a parameter's value, in a standard property. */
const LONGEST_TERM = 100;

/** The text without email addresses. It is cut afterwards, since half an address would not be found. */
const safeText = (text, length = LONGEST_TEXT) => `LEFT(${maskEmails(text)}, ${length})`;

/** The same for a URL, which also loses a user name and password before its host. */
const safeUrl = (url) => safeText(`REGEXP_REPLACE(NULLIF(${url}, ''), '^([^/?#]*//)[^/?#]*@', ${quote("\\1")})`);

const PAGE = ["page_host", "page_path", "page_title"];
const STREAM = ["stream_id", "platform"];
/** A server's events can carry any text in these. */
const DEVICE_AND_PLACE = {
  device_category: "device.category",
  operating_system: "device.operating_system",
  browser: "COALESCE(device.web_info.browser, device.browser)",
  language: "device.language",
  country: "geo.country",
  region: "geo.region",
  city: "geo.city",
  app_version: "app_info.version",
};

/** A value of deviceAndPlace without email addresses. Only one event of each session needs that. */
const safeDeviceAndPlace = (value) =>
  struct([
    ...STREAM.map((name) => [name, `${value}.${name}`]),
    ...Object.keys(DEVICE_AND_PLACE).map((name) => [name, maskEmails(`${value}.${name}`)]),
  ]);

module.exports = {
  safeText,
  safeUrl,
  safeDeviceAndPlace,
  deviceAndPlace: struct([...STREAM.map((name) => [name, name]), ...Object.entries(DEVICE_AND_PLACE)]),
  pageHasEmail: hasEmail(`ARRAY_TO_STRING([page_location, ${PAGE.join(", ")}], ' ')`),
  pageIsTooLong: PAGE.map((text) => `LENGTH(${text}) > ${LONGEST_TEXT}`).join(" OR "),
  /** search_term in lower case and Unicode's compatibility form, with single spaces between its words. */
  searchTerm: safeText(
    `TRIM(REGEXP_REPLACE(LOWER(NORMALIZE(search_term, NFKC)), ${quote("\\s+")}, ' '))`,
    LONGEST_TERM,
  ),
};
