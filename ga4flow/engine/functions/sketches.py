"""HLL_COUNT. A local sketch lists a digest of each distinct value, so its count is exact."""

from ga4flow.engine.errors import SqlError, unsupported
from ga4flow.engine.functions.aggregation import AggregateRule, Aggregation
from ga4flow.engine.functions.calls import Rule
from ga4flow.engine.templates import fill, raised

# A sketch is text: this mark, the type of its values, and their digests, with spaces between.
_MARK = "exact:"
_FOREIGN = raised(
    unsupported("HLL_COUNT on a sketch that it did not make", "Make it with HLL_COUNT.INIT.")
)
_WORDS = (
    f"CASE WHEN $0[1:{len(_MARK)}] <> encode('{_MARK}') THEN {_FOREIGN} "
    "ELSE string_split(decode($0), ' ') END"
)
_PRECISIONS = range(10, 25)


def _init(call: Aggregation) -> str:
    if len(call.arguments) > 1 and call.constant(1) not in _PRECISIONS:
        raise SqlError("The precision of HLL_COUNT.INIT must be from 10 to 24.")
    digests = call.of("list", f"left(md5(CAST({call.arguments[0]} AS VARCHAR)), 16)")
    return fill(
        f"CASE WHEN len($0) > 0 THEN encode('{_MARK}{call.type(0).kind} ' || "
        "array_to_string($0, ' ')) END",
        f"list_sort(list_distinct({digests}))",
    )


def _merged(call: Aggregation, value: str) -> str:
    """Fills a template with the distinct marks of the sketches, and their distinct digests."""
    words = fill(_WORDS, call.arguments[0])
    marks = call.of("list", f"({words})[1]")
    digests = call.of("list", f"({words})[2:]")
    return fill(
        "CASE WHEN len($0) > 1 THEN FAIL{'Sketches of different types cannot be merged'} "
        f"ELSE {value} END",
        f"list_distinct({marks})",
        f"list_distinct(flatten({digests}))",
    )


RULES: dict[str, Rule] = {"hll_count.extract(BYTES)": f"coalesce(len({_WORDS}) - 1, 0)"}

AGGREGATES: dict[str, AggregateRule] = {
    "hll_count.init(BYTES|INT64|NUMERIC|STRING)": _init,
    "hll_count.init(BYTES|INT64|NUMERIC|STRING, INT64)": _init,
    "hll_count.merge(BYTES)": lambda call: _merged(call, "coalesce(len($1), 0)"),
    "hll_count.merge_partial(BYTES)": lambda call: _merged(
        call, "encode($0[1] || ' ' || array_to_string(list_sort($1), ' '))"
    ),
}
