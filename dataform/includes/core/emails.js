// Finds and masks email addresses in text: plain, percent-encoded any number of times, or in HTML entities.
const { anyForm, PERCENT } = require("includes/core/encodings");
const { quote } = require("includes/core/text");

const MASK = "(email)";
/** Endings that make logo@2x.png a file's name. None of them is a top-level domain. */
const FILE_TYPES = ["avif", "css", "gif", "html", "jpeg", "jpg", "js", "json", "min", "pdf", "png", "svg", "webp"];

/** A pattern for the fewest letters that begin none of the words. */
function departureFrom(words) {
  const initials = [...new Set(words.filter(Boolean).map((word) => word[0]))];
  const otherLetters = "abcdefghijklmnopqrstuvwxyz"
    .split(new RegExp(`[${initials.join("")}]`))
    .map((run) => run.replace(/(.).+(.)/, "$1-$2"));
  const rests = (initial) => words.filter((word) => word[0] === initial).map((word) => word.slice(1));
  const choices = [`[${otherLetters.join("")}]`, ...initials.map((initial) => initial + departureFrom(rests(initial)))];
  return initials.length ? `(?:${choices.join("|")})` : choices[0];
}

/** A pattern for two or more letters that are none of the words. BigQuery's patterns have no lookahead to say so. */
function wordOtherThan(words) {
  const beginnings = words.flatMap((word) => [...word].map((_, length) => word.slice(0, length)));
  const shorter = new Set(beginnings.filter((each) => each.length > 1 && !words.includes(each)));
  const longer = departureFrom(words).replace("]", "][a-z]");
  return `${longer}[a-z]*|${[...shorter].join("|")}`;
}

const encoded = (codes) => `${PERCENT}(?:${codes})`;
/**
 * A letter of another alphabet, without the punctuation between them. Its case counts, since
 * the long s among them would otherwise make an ordinary s foreign, and logo@2x.svg an address.
 */
const FOREIGN = "(?-i:[\\x{b5}\\x{c0}-\\x{1fff}\\x{2126}\\x{212b}\\x{2c60}-\\x{2d2d}\\x{3040}-\\x{d7ff}])";
const CODES = "2[7bde]|[357][0-9]|[46][1-9a-f]|5[af]|7a|[89a-f][0-9a-f]";
/** A letter, a digit, a byte beyond ASCII, or one of ' + - . _ */
const ENCODED_CHARACTER = `${encoded(CODES)}|&#(?:x(?:${CODES})|4[35689]|5[0-7]|6[5-9]|[7-9][0-9]|1[0-2][0-9]);`;
const ENCODED_LETTER = `${encoded("[46][1-9a-f]|[57][0-9a]|[89a-f][0-9a-f]")}|&#(?:x[4-7][0-9a-f]|6[5-9]|[7-9][0-9]|1[0-2][0-9]);`;

const NAME = `(?:[a-z0-9._+'-]|${FOREIGN}|${ENCODED_CHARACTER})+`;
const DOMAIN = `(?:[a-z0-9.-]|${FOREIGN}|${ENCODED_CHARACTER})+${anyForm(".")}`;
const UNUSUAL_LETTER = `(?:${FOREIGN}|${ENCODED_LETTER})`;
const ANY_LETTER = `(?:[a-z]|${UNUSUAL_LETTER})`;
const TOP_LEVEL = [
  "xn--[a-z0-9]+",
  `[a-z]?${UNUSUAL_LETTER}${ANY_LETTER}+|[a-z]${UNUSUAL_LETTER}`,
  `(?:${wordOtherThan(FILE_TYPES)})(?:(?:${ENCODED_LETTER})${ANY_LETTER}*)?`,
].join("|");
const DELIMITER = `${encoded("0[9ad]|2[0-46-9acf]|3[a-f]|[57][b-d]")}|\\\\(?:[nrt]|u00[23][0-9a-f])`;

/** An address, as a literal. Its two groups are what stands around it: an encoded delimiter before, and a delimiter or one character after. */
const ADDRESS = quote(`(?i)(${DELIMITER})?${NAME}${anyForm("@")}${DOMAIN}(?:${TOP_LEVEL})(${DELIMITER}|[^a-z]|$)`);

/** A condition that the text holds an address. */
function hasEmail(text) {
  return `REGEXP_CONTAINS(${text}, ${ADDRESS})`;
}

/** The text with each address replaced by (email). */
function maskEmails(text) {
  return `REGEXP_REPLACE(${text}, ${ADDRESS}, ${quote(`\\1${MASK}\\2`)})`;
}

module.exports = { hasEmail, maskEmails };
