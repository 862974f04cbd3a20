"""One property's stored state. A change to its shape needs a new VERSION and a migration."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import PlainSerializer, TypeAdapter

from ga4flow_pipeline.alert import Alert, Channel
from ga4flow_pipeline.coordinator.catalog import ModelCatalog
from ga4flow_pipeline.days import NO_DAYS, Days
from ga4flow_pipeline.emails import MaskedCause
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.shard import Shard
from ga4flow_pipeline.trigger_settings import TagRun

VERSION = 4
"""Earlier formats only lack fields, whose defaults are right for them."""

BACKOFF = (timedelta(minutes=5), timedelta(minutes=20), timedelta(hours=1))
"""The wait after each failure. One more failure parks the work."""
PARKED_WAIT = timedelta(days=1)

Names = Annotated[frozenset[str], PlainSerializer(lambda names: sorted(names))]
Rule = Literal["users", "days"]
"""What an erasure takes out: forgotten users, or days past the retention period."""
Origin = Literal["export", "derived", "other"]
"""Where a table's rows come from: straight from the export, from it by way of tables, or not."""


@dataclass(frozen=True)
class Loaded:
    """The version of a shard that was last loaded."""

    modified: int
    rows: int
    stored: int
    """The rows that the store has for that day, as far as is known."""
    size: tuple[int, int] | None = None
    """The shard's rows and bytes at the time `modified`, where they are known."""
    streamed_at: datetime | None = None
    """When it was loaded, if that was from an intraday table."""

    @property
    def is_streamed(self) -> bool:
        return self.streamed_at is not None

    @property
    def is_damaged(self) -> bool:
        """Tells whether the store has the wrong number of rows for the day."""
        if self.is_streamed:
            # The load also reads rows that the table's count left out, being late or buffered.
            return not self.rows <= self.stored < max(2 * self.rows, 1)
        return self.stored != self.rows

    @property
    def at_stake(self) -> int:
        """The rows that a re-export is measured against. A load may have read a later version."""
        return max(self.rows, self.stored)


@dataclass(frozen=True)
class Plan:
    kind: Literal["load", "rebuild", "repair", "scrub", "tags"]
    days: Days
    table: str
    """GA4_TABLE."""
    actions: tuple[str, ...] = ()
    builds: tuple[str, ...] = ()
    """The actions that this run builds from scratch."""
    full_refresh: bool = False
    shards: tuple[Shard, ...] = ()
    """What a load reads, as seen before it started."""
    vars: dict[str, str] = field(default_factory=dict)
    """Those that do not follow from the days: for erasure, intraday tables and the roll-up."""


@dataclass(frozen=True)
class Run:
    plan: Plan
    compilation: str
    """Or the name of the turn, where a workflow compiles."""
    claimed_at: datetime
    invocation: str | None = None
    commit: str = ""


@dataclass(frozen=True)
class Trouble(MaskedCause):
    """Work that failed, and when it is tried again."""

    cause: str
    attempts: int
    retry_at: datetime
    run: str = ""
    version: str = ""
    """Of the shard or the code that failed. Another version is tried at once."""

    @property
    def parked(self) -> bool:
        return self.attempts > len(BACKOFF)

    def revived(self, now: datetime) -> Self:
        """It stays on record, so that its incident ends only with a success."""
        return replace(self, attempts=0, retry_at=now)


@dataclass(frozen=True)
class Failure(MaskedCause):
    at: datetime
    action: str
    cause: str
    days: Days = NO_DAYS
    run: str = ""


@dataclass(frozen=True)
class Findings:
    """What an assertion has found, so that a later run can tell the same rows from new ones."""

    accepted: Days = NO_DAYS
    """Days whose rows a person has agreed to live with."""
    found_by: dict[date, Days] = field(default_factory=dict)
    """For a day with rows that lay outside its run, the days of that run."""
    undated: Names = frozenset()
    """Digests of the latest rows that named no day."""
    undated_days: Days = NO_DAYS
    """The days that have the blame for those."""


@dataclass(frozen=True)
class Fault(MaskedCause):
    """Calls to Google have been failing since `since`."""

    since: datetime
    cause: str
    lasting: bool = False


@dataclass(frozen=True)
class Signal:
    """How the pipeline learnt of an export, or of the end of a run."""

    subject: str
    """The shard's table, or the invocation."""
    happened_at: datetime
    noticed_at: datetime
    entry_at: datetime | None = None
    """When its log entry arrived. None while only a sweep, or another look, has found it."""


@dataclass(frozen=True)
class Delivery:
    channel: Channel
    alert: Alert
    queued_at: datetime
    next_try: datetime


@dataclass(frozen=True)
class TagRequest:
    tags: Names
    dependencies: bool = False
    dependents: bool = False
    full_refresh: bool = False

    @classmethod
    def of(cls, run: TagRun) -> Self:
        return cls(frozenset(run.tags), run.dependencies, run.dependents, run.full_refresh)


@dataclass(frozen=True)
class Watch:
    table: str
    modified: int = 0
    """The version that last ran its tags."""
    busy_since: datetime | None = None
    """When a newer one was first seen."""


@dataclass(frozen=True)
class Started:
    """A run of a scheduled query, claimed before Google is asked for it."""

    day: date
    claimed_at: datetime
    name: str | None = None


@dataclass(frozen=True)
class QueryBook:
    version: str
    waiting: str = ""
    """A version whose run over all days waits for consent."""
    approved: str = ""
    since: date | None = None
    """It is run for an earlier day only when that is exported again."""
    owed: Days = NO_DAYS
    running: tuple[Started, ...] = ()
    troubles: dict[date, Trouble] = field(default_factory=dict)

    @property
    def unfinished(self) -> frozenset[date]:
        return self.owed | {each.day for each in self.running}

    def revived(self, now: datetime) -> Self:
        return replace(self, troubles={day: t.revived(now) for day, t in self.troubles.items()})

    def redone(self, version: str, days: Iterable[date], now: datetime) -> Self:
        owed = self.owed.union(days)
        return replace(
            self.revived(now), version=version, waiting="", approved="", since=None, owed=owed
        )

    def without(self, days: Collection[date]) -> Self:
        troubles = {day: each for day, each in self.troubles.items() if day not in days}
        return replace(self, owed=self.owed.difference(days), troubles=troubles)


@dataclass
class State:
    """Its containers hold only frozen values, so `draft` is a full copy."""

    version: int = VERSION
    paused: bool = False

    loaded: dict[date, Loaded] = field(default_factory=dict)
    unloaded: Days = NO_DAYS
    """Days whose export has, or had until it expired, events that are not stored."""
    reload: Days = NO_DAYS
    """Days to load again although their shard is unchanged."""
    reexported: Days = NO_DAYS
    """Days whose new modification time is known to be an export's, and no edit of metadata."""
    unconfirmed: Days = NO_DAYS
    """Days whose last load, of a daily table, failed or was cancelled, yet may have stored it."""
    repaired: Days = NO_DAYS
    """Days reloaded for a wrong row count and not yet seen right. They get no second reload."""
    counted_total: int | None = None
    """The store's reported size when its days were last counted."""
    accepted: Days = NO_DAYS
    """Days that Google will never deliver."""
    chunk_sizes: dict[date, int] = field(default_factory=dict)
    """The most days that a backfill chunk with this day may have, after a failure."""
    unannounced: Days = NO_DAYS
    """Loaded days that are not yet ready."""
    unstored: Days = NO_DAYS
    """Days that counted as loaded while `models` was false."""

    migration: Literal["due", "done"] | None = None
    """Of the stored days to the store's approved SQL, where known. Loads wait while it is due."""

    keep_from: date | None = None
    """The first day within the retention period."""
    forgetting: Names = frozenset()
    """Hashes of user ids that have yet to reach forgotten_users."""
    forgotten: int | None = None
    """How many ids forgotten_users has had. None until it has been looked for."""
    list_is_lost: bool = False
    """It now has fewer, so nothing is loaded."""
    list_mark: tuple[int, int] | None = None
    """At the last look: when the list was created, and its ids plus those that were waiting."""
    unerased: dict[str, Days] = field(default_factory=dict)
    """Tables that may hold a forgotten user: on those days, or on any if none is given.

    A value that a new privacy rule hides is followed here too.
    """
    unexpired: dict[str, Days] = field(default_factory=dict)
    """Tables that may hold a day before `keep_from`."""
    unreached: dict[str, Names] = field(default_factory=dict)
    """Tables that neither a rebuild nor a delete can clean, with each Rule that is unmet."""
    accepted_tables: dict[str, Names] = field(default_factory=dict)
    """The same, for those that a person has taken as they are."""
    never_stored: Names = frozenset()
    """The rules on what is never stored, as last approved."""
    unjudged: Names = frozenset()
    """Tables that those rules may not reach, until their columns have been looked up."""
    origins: dict[str, Origin] = field(default_factory=dict)
    """Of the tables that earlier code wrote, where today's code does not tell."""
    intraday_version: str = ""
    """Of the intraday tables when an hourly run was last asked for."""
    intraday_kept: Days = NO_DAYS
    """Days whose intraday table today's models hold as it is, so that hourly runs skip it."""
    peers: Names = frozenset()
    """Properties whose report is known to exist, so that the roll-up can name it."""

    catalog: ModelCatalog | None = None
    built: dict[str, str] = field(default_factory=dict)
    """Each action's fingerprint when it was built, or "" where it must be built again."""
    edited: dict[str, Names] = field(default_factory=dict)
    """Actions that only an edit has made stale, with the irreplaceable models that it reaches."""
    new_layouts: Names = frozenset()
    """Tables whose next rebuild changes their partitioning or clustering, and so scans twice."""
    made: dict[str, int | None] = field(default_factory=dict)
    """The actions that a load may skip, each with its table's modification time after it ran."""
    owed: dict[str, Days] = field(default_factory=dict)
    """Exported days that an action has yet to process."""
    retired: Names = frozenset()
    """Tables of models that were removed or disabled."""
    restored: Names = frozenset()
    """Actions built again for a missing table, which has not been seen since."""
    created: dict[str, int] = field(default_factory=dict)
    """When the table of each user's model that copies the export was created, at the last look."""
    tags: Names = frozenset()
    """Tag runs asked for. They become `requested` when no run is in flight."""
    requests: list[TagRequest] = field(default_factory=list)
    """The same, for those with options."""
    requested: Names = frozenset()
    watched: dict[str, Watch] = field(default_factory=dict)
    queries: dict[str, QueryBook] = field(default_factory=dict)

    waiting_days: dict[date, int] = field(default_factory=dict)
    """Shard versions that wait for consent."""
    waiting_builds: dict[str, str] = field(default_factory=dict)
    """Fingerprints that wait for consent."""
    approved_days: dict[date, int] = field(default_factory=dict)
    """Days that may load whatever they cost. That version may also shrink the day."""
    approved_builds: dict[str, str] = field(default_factory=dict)

    passed_over: dict[str, datetime] = field(default_factory=dict)
    """Since when each kind of work has been ready, while others got the turn."""
    run: Run | None = None
    strays: list[Run] = field(default_factory=list)
    """Runs that were given up or never ours, and may have written outside their turn."""
    settled: list[str] = field(default_factory=list)
    """The latest invocations that were recorded, to know a repeated completion."""

    day_troubles: dict[date, Trouble] = field(default_factory=dict)
    action_troubles: dict[str, Trouble] = field(default_factory=dict)
    backfill_trouble: Trouble | None = None
    """Counts different days that failed in a row, so that one cause cannot fail every day."""
    compile_trouble: Trouble | None = None
    failed_assertions: dict[str, Failure] = field(default_factory=dict)
    findings: dict[str, Findings] = field(default_factory=dict)
    last_failure: Failure | None = None
    fault: Fault | None = None

    watching_since: datetime | None = None
    """The first look. No log entry is expected for an earlier export."""
    export_signals: list[Signal] = field(default_factory=list)
    run_signals: list[Signal] = field(default_factory=list)

    incidents: dict[str, Alert] = field(default_factory=dict)
    outbox: list[Delivery] = field(default_factory=list)

    def draft(self) -> "State":
        copies: dict[str, Any] = {
            k: v.copy() if isinstance(v, (dict, list)) else v for k, v in vars(self).items()
        }
        return State(**copies)

    def owe(self, actions: set[str], days: frozenset[date]) -> None:
        """An action that has never been run owes nothing: its first build reads everything."""
        for name in actions & self.built.keys():
            self.owed[name] = self.owed.get(name, NO_DAYS) | days

    def invalidate(self, actions: set[str]) -> None:
        self.built |= dict.fromkeys(actions & self.built.keys(), "")
        self.edited = {name: each for name, each in self.edited.items() if name not in actions}


def failed_again(
    earlier: Trouble | None, cause: str, now: datetime, *, run: str = "", version: str = ""
) -> Trouble:
    attempts = earlier.attempts + 1 if earlier else 1
    wait = BACKOFF[attempts - 1] if attempts <= len(BACKOFF) else PARKED_WAIT
    return Trouble(cause, attempts, now + wait, run, version)


def parked(cause: str, now: datetime) -> Trouble:
    return Trouble(cause, len(BACKOFF) + 1, now + PARKED_WAIT)


def is_resting(trouble: Trouble | None, now: datetime) -> bool:
    return trouble is not None and now < trouble.retry_at


_ADAPTER = TypeAdapter(State)


def encode_state(state: State) -> bytes:
    """Equal states give equal bytes."""
    books: dict[str, Any] = {
        k: dict(sorted(v.items())) if isinstance(v, dict) else v for k, v in vars(state).items()
    }
    return _ADAPTER.dump_json(State(**books))


class UnreadableState(Ga4flowError):
    """Nothing can run until a person acts, and there is nowhere to note that they were told."""


def decode_state(content: bytes | None, name: str) -> State:
    return State() if content is None else _decoded(content, name).draft()


@lru_cache(maxsize=2)
def _decoded(content: bytes, name: str) -> State:
    """A state is read several times for each write. Callers get drafts, which they may change."""
    try:
        if content.startswith(b'{"version":%d,' % VERSION):  # as `encode_state` writes it
            return _ADAPTER.validate_json(content)
        stored = json.loads(content)
        if (version := stored["version"]) > VERSION:
            raise UnreadableState(
                f"The state of {name} has format {version}, and this ga4flow reads up to "
                f"{VERSION}. Upgrade ga4flow."
            )
        return _ADAPTER.validate_python(stored | {"version": VERSION})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableState(
            f"The state of {name} is damaged. Restore an earlier version of it, or delete it: "
            "the tables are kept, and the days still in the export are loaded again."
        ) from error
