"""An older repository is made by having ga4flow ship older files for a moment."""

import json
from contextlib import contextmanager
from importlib.metadata import version

import pytest

from ga4flow.repository import contents
from ga4flow.repository.folder import Folder
from ga4flow.repository.manifest import MANIFEST
from ga4flow.repository.wheel import Wheel
from ga4flow_project.resources import CORE_MODELS
from tests.conftest import REPOSITORY
from tests.pipeline import CONFIG, add_model, edit, ga4flow, make_project
from tests.repository.conftest import git, snapshot

PAGES = "dataform/definitions/reporting/pages_daily.sqlx"
USERS = "dataform/definitions/core/users.sqlx"
STORE = "dataform/definitions/staging/base_events.sqlx"
GONE = "dataform/definitions/gone/outings.sqlx"
VIEW = b'config { type: "view", tags: [ga4.dailyTag] }\nSELECT 1 AS one\n'
OLD_PAGES = {PAGES: lambda text: text.replace(b"SUM(page_views) AS", b"SUM(page_views + 0) AS")}


@contextmanager
def shipping(changes, wheel=None):
    """Each change makes a file's other text from today's, or gives None for no such file."""

    def changed(ship, is_model):
        def files(*arguments):
            found = ship(*arguments)
            for path, change in changes.items():
                if path.startswith("dataform/") == is_model:
                    found[path] = change(found.get(path))
            return {path: each for path, each in found.items() if each is not None}

        return files

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contents, "core_models", changed(contents.core_models, True))
        patch.setattr(contents, "tooling", changed(contents.tooling, False))
        if wheel:
            patch.setattr("ga4flow.repository.pin.wheel_of", lambda *_, **__: Wheel("a.whl", wheel))
        yield


def start(changes, wheel=None):
    with shipping(changes, wheel):
        ga4flow("init", ".")


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    root = tmp_path_factory.mktemp("current")
    ga4flow("init", root)
    return but_for_its_past(root)


def but_for_its_past(root):
    files = snapshot(root)
    return files | {MANIFEST: json.loads(files[MANIFEST])["files"]}


OLDER = OLD_PAGES | {
    USERS: lambda _: None,
    GONE: lambda _: VIEW,
    "Makefile": lambda text: text + b"# older\n",
}


def test_it_brings_the_pinned_command_line_and_its_lock_file(folder):
    names = ("package.json", "package-lock.json")
    start(dict.fromkeys(names, lambda text: text.replace(b"@lydell/node-pty", b"older-pty")))
    assert "older-pty" in (folder / "package.json").read_text()
    ga4flow("upgrade")
    for name in names:
        assert (folder / name).read_bytes() == (REPOSITORY / name).read_bytes()


@pytest.mark.slow
def test_it_gives_what_init_would_and_says_what_is_rebuilt(folder, current):
    start(OLDER, wheel=b"older")
    model = 'config { type: "view", tags: [ga4.dailyTag] }\nSELECT * FROM ${ref("pages_daily")}'
    add_model(folder, "mine", model)
    before = snapshot(folder)
    preview = ga4flow("upgrade", "--dry-run").stdout
    assert snapshot(folder) == before
    said = ga4flow("upgrade").stdout
    assert but_for_its_past(folder) == current | {f"{contents.CUSTOM}mine.sqlx": model.encode()}
    assert not (folder / GONE).parent.exists()
    for each in (preview, said):
        assert f"Replaced:\n  Makefile\n  {PAGES}\n  requirements.txt\n" in each
        assert "  Rebuilt: ga4_reports_web.pages_daily, ga4_web.mine\n" in each
        assert "  New, and built at once: ga4_web.users\n" in each
        assert "with no new days: ga4_web.outings\n" in each
    assert ga4flow("upgrade").stdout.startswith("The files are up to date")


def test_it_names_both_versions_until_the_repository_has_the_new_one(repository):
    new = version("ga4flow")
    edit(repository / MANIFEST, f'"version": "{new}"', '"version": "0.0.9"')
    for options in (["--dry-run"], []):
        assert f"Upgrading from ga4flow 0.0.9 to {new}.\n" in ga4flow("upgrade", *options).stdout
    assert ga4flow("upgrade").stdout == f"The files are up to date with ga4flow {new}.\n"


def test_the_ga4flow_that_it_came_from_cannot_take_it_back(folder):
    start({}, wheel=b"older")
    said = ga4flow("upgrade").stdout
    old, new = json.loads((folder / MANIFEST).read_text())["builds"]
    assert f"(build {old}) to {version('ga4flow')} (build {new})." in said
    with shipping({}, wheel=b"older"):
        assert "upgraded past this ga4flow" in ga4flow("upgrade", exit_code=1).stderr


@pytest.mark.slow
def test_a_changed_store_is_announced_as_waiting_for_consent(folder):
    start({STORE: lambda text: text.replace(b"AS occurrence", b"AS repetition")})
    assert "cannot be rebuilt: ga4_web.base_events" in ga4flow("upgrade").stdout


@pytest.mark.slow
def test_line_ends_and_a_byte_order_mark_are_no_edit(folder):
    start(OLDER)
    for name, content in snapshot(folder).items():
        if not name.endswith(".whl"):
            (folder / name).write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    said = ga4flow("upgrade").stdout
    assert f"Replaced:\n  Makefile\n  {PAGES}\nRemoved:\n  {GONE}\n\n" in said


def test_no_edit_is_lost_and_no_deletion_is_undone(folder):
    workflow = ".github/workflows/deploy.yml"
    start(OLDER | {workflow: lambda text: text + b"# older\n"}, wheel=b"older")
    (wheel,) = folder.glob(".ga4flow/wheels/*/a.whl")
    (folder / workflow).unlink()
    (folder / USERS).write_bytes(VIEW)
    edited = [PAGES, GONE, STORE, USERS, "requirements.txt", "README.md", "ga4flow.yaml"]
    for name in edited:
        (folder / name).write_bytes((folder / name).read_bytes() + b"\n")
    before = snapshot(folder)
    said = ga4flow("upgrade", exit_code=1).stdout
    after = snapshot(folder)
    assert [name for name in edited if after[name] != before[name]] == []
    assert workflow not in after
    assert wheel.exists()
    assert f"Kept, with your edits:\n  {STORE}\n" in said
    assert f"kept for your edits:\n  {GONE}\n" in said
    conflicts = f"changed them:\n  {USERS}\n  {PAGES}\n  requirements.txt\n"
    assert conflicts in said
    assert conflicts in ga4flow("upgrade", exit_code=1).stdout

    ga4flow("upgrade", "--keep", USERS, "--keep", PAGES, "--take", "requirements.txt")
    ga4flow("upgrade", "--take", workflow)
    assert (folder / PAGES).read_bytes() == before[PAGES]
    assert (folder / workflow).read_bytes() == (REPOSITORY / workflow).read_bytes()
    assert not wheel.exists()


@pytest.mark.slow
def test_a_merge_has_both_changes_also_the_next_time(folder):
    start(OLD_PAGES)
    git("init", "-q")
    git("add", "-A")
    path = folder / PAGES
    edit(path, "One row per day", "Ours. One row per day")
    ga4flow("upgrade", "--merge", PAGES)
    ours = (REPOSITORY / PAGES).read_text().replace("One row per day", "Ours. One row per day")
    assert path.read_text() == ours
    # git has never seen the version that this one was edited from.
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    with shipping(
        {PAGES: lambda text: text.replace(b"SUM(page_views) AS", b"SUM(1 * page_views) AS")}
    ):
        ga4flow("upgrade", "--merge", PAGES)
    assert (
        path.read_bytes()
        == ours.replace("SUM(page_views) AS", "SUM(1 * page_views) AS")
        .replace("\n", "\r\n")
        .encode()
    )


def test_a_merge_of_the_same_line_stays_open_until_it_is_edited(folder):
    start({"Makefile": lambda text: text.replace(b"python3", b"python")})
    edit(folder / "Makefile", "?= python", "?= python3.12")
    before = (folder / MANIFEST).read_bytes()
    ga4flow("upgrade", "--merge", "Makefile", exit_code=1)
    (folder / MANIFEST).write_bytes(before)  # as if interrupted
    for options in (["--merge", "Makefile"], []):
        assert "and >>>>>>> in Makefile" in ga4flow("upgrade", *options, exit_code=1).stdout
    assert (folder / "Makefile").read_text().count("<<<<<<<") == 1
    assert "python3.12\n=======\nPYTHON ?= python3\n" in (folder / "Makefile").read_text()


def test_a_model_that_the_new_version_breaks_is_named(folder):
    start(OLDER)
    add_model(folder, "mine", 'config { type: "view" }\nSELECT * FROM ${ref("outings")}')
    said = ga4flow("upgrade", "--dry-run", exit_code=1).stdout
    assert "custom/mine.sqlx:2: There is no model or declaration named outings." in said


@pytest.mark.slow
def test_a_model_that_only_the_new_version_can_turn_off_is_announced(folder):
    start({"dataform/definitions/zz_turned_off.js": lambda _: None})
    edit(folder / "ga4flow.yaml", "properties:", "core_models: {users: false}\nproperties:")
    assert "with no new days: ga4_web.users\n" in ga4flow("upgrade").stdout


@pytest.mark.slow
def test_a_list_of_sources_may_lie_outside_the_models(folder):
    (folder / "sources.csv").write_text("a.com,search\n")
    (folder / "ga4flow.yaml").write_text(
        CONFIG + "attribution: {source_categories: ../sources.csv}"
    )
    start(OLD_PAGES)
    assert "Rebuilt: ga4_reports_shop.pages_daily\n" in ga4flow("upgrade").stdout


def test_it_can_be_interrupted_at_any_file(folder, current, monkeypatch):
    start(OLDER, wheel=b"older")
    monkeypatch.setattr("ga4flow.commands.upgrade._preview", lambda *_: True)
    calls = []

    def stopping(method):
        def call(*arguments):
            if calls:
                raise KeyboardInterrupt
            calls.append(method(*arguments))

        return call

    monkeypatch.setattr(Folder, "write", stopping(Folder.write))
    monkeypatch.setattr(Folder, "remove", stopping(Folder.remove))
    for _ in range(7):  # five files to write and two to remove, before the manifest
        ga4flow("upgrade", exit_code=130)
        calls.clear()
    ga4flow("upgrade")
    assert but_for_its_past(folder) == current


@pytest.mark.slow
def test_models_that_were_copied_by_hand_are_upgraded_and_then_get_the_rest(folder):
    make_project(folder)
    Folder(folder).write(PAGES, OLD_PAGES[PAGES]((folder / PAGES).read_bytes()))
    (folder / USERS).unlink()
    edit(folder / STORE, "One row per", "Ours. One row per")
    said = ga4flow("upgrade", exit_code=1).output
    assert "Upgrading from an unknown version of ga4flow to " in said
    assert f"Added:\n  {USERS}\n" in said
    assert PAGES in said
    ga4flow("upgrade", "--take", PAGES, "--take", "dataform/dataform.json", "--keep", STORE)
    assert (folder / PAGES).read_bytes() == (CORE_MODELS.parent / PAGES).read_bytes()
    assert {path.name for path in folder.iterdir()} == {".ga4flow", "dataform", "ga4flow.yaml"}
    ga4flow("init", ".")
    assert "Ours." in (folder / STORE).read_text()
    assert "requirements.txt" in json.loads((folder / MANIFEST).read_text())["files"]
    assert ga4flow("upgrade").stdout.startswith("The files are up to date")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": "', '"version": "9', "upgraded past this ga4flow"),
        ('"format": 1', '"format": 2', "is from a newer ga4flow"),
        ("{", "<<<<<<< HEAD\n{", "is damaged"),
        ('"Makefile"', '"../Makefile"', "is damaged"),
        ('"Makefile"', '"dataform/definitions/custom/README.md"', "is damaged"),
    ],
)
def test_a_manifest_that_it_cannot_trust_is_refused(repository, old, new, message):
    edit(repository / MANIFEST, old, new)
    before = snapshot(repository)
    assert message in ga4flow("upgrade", exit_code=1).stderr
    assert snapshot(repository) == before


def test_other_folders_and_files_are_refused(folder):
    def refusal(*options):
        return ga4flow("upgrade", "--dry-run", *options, exit_code=1).stderr

    assert "start one with `ga4flow init DIR`" in refusal()
    assert "ga4flow's own source" in refusal("--config", REPOSITORY / "ga4flow.yaml")
    (folder / "ga4flow.yaml").write_text(CONFIG)
    Folder(folder).write("dataform/definitions/a.sqlx", VIEW)
    assert "is one of ga4flow's, so there is nothing to upgrade" in refusal()
    ga4flow("init", ".")
    assert "ga4flow has no such file" in refusal("--take", "dataform/definitions/a.sqlx")
    assert "both --take and --keep" in refusal("--take", PAGES, "--keep", PAGES)
