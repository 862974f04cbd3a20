"""Hashes, and conversions between text, bytes and code points."""

from ga4flow.engine.functions import udfs
from ga4flow.engine.functions.calls import Call, Rule, all_by_zetasql, fast_path


def _to_hex(call: Call) -> str:
    """Translates TO_HEX. DuckDB gives a hash as hexadecimal text, so that needs no conversion."""
    is_hash = getattr(call.node.argument_list[0], "function", "") in ("md5", "sha1", "sha256")
    if is_hash and call.arguments[0].startswith("unhex("):
        return call.arguments[0].removeprefix("unhex")
    return call.fill("lower(hex($0))")


RULES: dict[str, Rule] = {
    "farm_fingerprint(STRING)": f"{udfs.FINGERPRINT}(encode($0))",
    "farm_fingerprint(BYTES)": f"{udfs.FINGERPRINT}($0)",
    "md5(STRING|BYTES)": "unhex(md5($0))",
    "sha1(STRING|BYTES)": "unhex(sha1($0))",
    "sha256(STRING|BYTES)": "unhex(sha256($0))",
    "generate_uuid()": "CAST(uuid() AS VARCHAR)",
    "to_hex(BYTES)": _to_hex,
    "to_base64(BYTES)": "to_base64($0)",
    "from_hex(STRING)": "CASE WHEN NOT regexp_full_match($0, '[0-9a-fA-F]*') "
    "THEN FAIL{'Failed to decode invalid hexadecimal string: ' || $0} ELSE unhex($0) END",
    "safe_convert_bytes_to_string(BYTES)": fast_path(
        "$0 IS NULL OR decode($0, 'ignore') = decode($0, 'replace')", "decode($0)"
    ),
    **all_by_zetasql(
        "sha512(STRING|BYTES)",
        "from_base64(STRING)",
        "ascii(STRING|BYTES)",
        "unicode(STRING)",
        "chr(INT64)",
        "to_code_points(STRING|BYTES)",
        "code_points_to_string(ARRAY)",
        "code_points_to_bytes(ARRAY)",
    ),
}
