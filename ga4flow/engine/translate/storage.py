"""What happens to a value on its way into or out of a table.

BigQuery stores no NULL array, only an empty one, and no NULL element.
"""

from collections.abc import Callable

from ga4flow.engine.errors import SqlError
from ga4flow.engine.quoting import identifier, string
from ga4flow.engine.schema.catalog import Table
from ga4flow.engine.templates import field, let, map_array, map_struct, or_empty
from ga4flow.engine.types import Type
from ga4flow.engine.values import literal


def written(sql: str, type_: Type, name: str) -> str:
    """Returns a value as it is stored, or given as a result, in the column `name`."""
    if "ARRAY" not in type_.kinds:
        return sql
    if type_.kind == "STRUCT":
        members = type_.members.items()
        return map_struct(
            sql, type_, lambda it: (written(field(it, n), t, f"{name}.{n}") for n, t in members)
        )
    message = string(f"Array cannot have a null element; error in writing field {name}")

    def checked(array: str) -> str:
        branches = f"WHEN {_has(array, lambda each: f'{each} IS NULL')} THEN error({message})"
        if "ARRAY" in type_.element.kinds:
            # Writing each element again copies it, so that is done only where it would differ.
            differs = _has(array, lambda each: _is_unfit(each, type_.element))
            rewritten = map_array(array, lambda each: written(each, type_.element, name))
            branches += f" WHEN {differs} THEN {rewritten}"
        return f"CASE {branches} WHEN {array} IS NULL THEN [] ELSE {array} END"

    return let([sql], lambda it: checked(it[0]))


def _is_unfit(sql: str, type_: Type) -> str:
    """Returns a condition that a value is NULL or, at any depth, has a NULL array or element."""
    tests = [f"{sql} IS NULL"]
    if type_.kind == "ARRAY":
        tests.append(_has(sql, lambda each: _is_unfit(each, type_.element)))
    elif type_.kind == "STRUCT":
        members = type_.members.items()
        tests += (_is_unfit(field(sql, n), t) for n, t in members if "ARRAY" in t.kinds)
    return " OR ".join(tests)


def _has(array: str, test: Callable[[str], str]) -> str:
    return f"list_contains({map_array(array, test)}, true)"


def read(table: Table, name: str, wanted: Type) -> str:
    """Returns a column of the table aliased `target`, as `wanted`: for a shard, the wildcard's."""
    stored = table.spellings.get(name.lower())
    if stored is None:
        return _absent(wanted)
    sql = f"target.{identifier(stored)}"
    if stored in table.narrow:
        sql = f"CAST({sql} AS {table.columns[stored].duckdb})"
    return _conformed(sql, table.columns[stored], wanted, f"{name} of {table}")


def _conformed(sql: str, stored: Type, wanted: Type, where: str) -> str:
    if stored == wanted and "ARRAY" not in wanted.kinds:
        return sql
    if stored.kind != wanted.kind:
        raise SqlError(
            f"The field {where} is {stored.kind}, but {wanted.kind} in the newest table that the "
            "wildcard matches. Query the two sets of tables separately."
        )
    if wanted.kind == "ARRAY":
        if stored != wanted or "ARRAY" in wanted.element.kinds:
            sql = map_array(
                sql, lambda each: _conformed(each, stored.element, wanted.element, where)
            )
        # Tables that were loaded from files may hold NULL arrays.
        return or_empty(sql)
    names = {name.lower(): name for name in stored.members}

    def member(struct: str, name: str, type_: Type) -> str:
        if (own := names.get(name.lower())) is None:
            return _absent(type_)
        return _conformed(field(struct, own), stored.members[own], type_, f"{name} in {where}")

    return map_struct(
        sql, wanted, lambda it: (member(it, name, type_) for name, type_ in wanted.members.items())
    )


def _absent(type_: Type) -> str:
    return literal([] if type_.kind == "ARRAY" else None, type_)
