// Tells whether two hosts are one site, by the public suffix list.
// NET.REG_DOMAIN knows suffixes such as co.uk, but not the list's private part, such as github.io.
const LISTED = require("includes/core/private_suffixes");

/** With two hosts of blogs that are not on the list. */
const SUFFIXES = [...LISTED, "substack.com", "wordpress.com"];
const MOST_LABELS = SUFFIXES.reduce((most, suffix) => Math.max(most, suffix.split(".").length), 0);

/** One literal, to keep the plan small. It has a line for each length of suffix, so that a look-up reads only one. */
function suffixesByLength() {
  const byLength = [];
  for (const suffix of SUFFIXES) byLength[suffix.length] = `${byLength[suffix.length] || " "}${suffix} `;
  return `[\n${Array.from(byLength, (line = "") => `'${line}'`).join(",\n")}\n]`;
}
const BY_LENGTH = suffixesByLength();

/** A condition that a text is a private suffix, as the list writes it. */
function isPrivateSuffix(text) {
  return `STRPOS(${BY_LENGTH}[SAFE_OFFSET(LENGTH(${text}))], CONCAT(' ', ${text}, ' ')) > 0`;
}

/** A condition that one of two hosts is under a name right below a private suffix, and the other is not. */
function haveDifferentTenants(host, other) {
  const above = (labels, wildcard) => `REGEXP_REPLACE(ending, '^(?:[^.]+[.]){${labels}}', '${wildcard}')`;
  const endings = [host, other].flatMap((each) =>
    Array.from({ length: MOST_LABELS - 1 }, (_, n) => `REGEXP_EXTRACT(${each}, '(?:[^.]+[.]){${n + 2}}[^.]+$')`),
  );
  const isUnderEnding = (each) => `ENDS_WITH(CONCAT('.', ${each}), CONCAT('.', ending))`;
  return `EXISTS(
        SELECT 1 FROM UNNEST([${endings.join(", ")}]) AS ending
        WHERE IF(NOT (${isUnderEnding(host)} AND ${isUnderEnding(other)}), EXISTS(
          SELECT 1 FROM UNNEST([${above(1, "")}, ${above(1, "*.")}, ${above(2, "*.")}]) AS suffix
          WHERE ${isPrivateSuffix("suffix")}
        ), FALSE)
      )`;
}

/**
 * A condition that two hosts have one owner. They are in lower case, with no final dot.
 * Use it once in a statement, since it holds the list.
 */
function isSameSite(a, b) {
  // Under an ending that the list lacks, such as .internal, the last two labels count. An IP address has no domain.
  const lastTwo = (each) => `REGEXP_EXTRACT(${each}, '[^.]+[.][^.]*[^.0-9]$')`;
  return `CASE
      WHEN ${a} = ${b} THEN TRUE
      WHEN IFNULL(${lastTwo(a)} != ${lastTwo(b)}, TRUE) THEN FALSE
      WHEN NET.REG_DOMAIN(${a}) IS DISTINCT FROM NET.REG_DOMAIN(${b}) THEN FALSE
      ELSE NOT ${haveDifferentTenants(a, b)}
    END`;
}

module.exports = { isSameSite };
