"""Goes through a script again without changing any lasting table, so that it can be priced."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress

from ga4flow.engine.analyze.analyzer import Analysis
from ga4flow.engine.analyze.scope import NameScope, Parameters, Value
from ga4flow.engine.errors import SqlError
from ga4flow.engine.parse.script import Statement
from ga4flow.engine.parse.steps import Call, CreateProcedure
from ga4flow.engine.run.interpreter import Raised, interpret
from ga4flow.engine.run.session import FAILED, SKIPPED, Session, Transcript
from ga4flow.engine.schema.catalog import SESSION, TableCatalog, key, target_name
from ga4flow.engine.translate import definitions
from ga4flow.engine.types import Type

Observer = Callable[[Analysis], None]


def replay(
    sql: str,
    catalog: TableCatalog,
    transcript: Transcript | None,
    observe: Observer,
    parameters: Parameters | None = None,
    *,
    keeps_tables: bool = False,
) -> None:
    """Calls `observe` with the analysis of each statement that the script runs.

    The `transcript` of an earlier run decides which branches and loops are taken. Without one,
    the script's expressions are evaluated on the tables as they are now.

    A table that the script makes and the warehouse lacks is made as a temporary one. With
    `keeps_tables` it lasts for the catalog's next replays, one of which may be what dropped it.
    """
    session = _Replay(catalog, observe, transcript or {})
    try:
        # A script that has not run may stop itself, having found nothing new.
        with suppress(Raised), catalog.memo.remembering():
            interpret(sql, session, parameters)
    finally:
        kept = {each for each in catalog.temporary if keeps_tables and each[0] != SESSION.lower()}
        catalog.temporary -= kept
        session.close()
        catalog.temporary |= kept


class _Replay(Session):
    """A session that executes only what is temporary, since reading such a table is billed."""

    def __init__(self, catalog: TableCatalog, observe: Observer, earlier: Transcript) -> None:
        super().__init__(catalog)
        self._observe = observe
        self._earlier = earlier
        self._procedures: dict[tuple[str, str], str] = {}

    def _analyze(
        self, statement: Statement, scope: NameScope, wanted: Type | None = None
    ) -> Analysis:
        # A statement that fails is not billed.
        if self._earlier.get(self._count) == FAILED:
            raise SqlError("It failed when it ran.")
        analysis = super()._analyze(statement, scope, wanted)
        if self._earlier.get(self._count) != SKIPPED:
            self._observe(analysis)
        return analysis

    def _carry_out(self, analysis: Analysis, scope: NameScope) -> NameScope:
        if analysis.kind in definitions.CREATES_TABLE:
            target = definitions.target(self._catalog, analysis.root)
            # A table that the script made and then dropped is as good as a temporary one.
            if not self._catalog.exists(*target):
                self._catalog.temporary.add(key(*target))
        return super()._carry_out(analysis, scope) if self._is_temporary(analysis) else scope

    def _evaluated(self, type_: Type, evaluate: Callable[[], object]) -> Value:
        if self._count not in self._earlier:
            return super()._evaluated(type_, evaluate)
        value = Value(type_)
        value.proto.ParseFromString(b64decode(self._earlier[self._count]))
        return value

    def save_procedure(self, step: CreateProcedure) -> None:
        self._procedures[target_name(step.path)] = step.statement.text.decode()

    def procedure(self, step: Call) -> str:
        return self._procedures.get(target_name(step.path)) or super().procedure(step)
