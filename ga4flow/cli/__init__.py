"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from ga4flow.cli import (
    checking,
    deploying,
    diffing,
    pulling,
    reporting,
    running,
    starting,
    steering,
)
from ga4flow.cli.stopping import Stopped, stopping_on_signals
from ga4flow.machine import chain, shortage
from ga4flow_pipeline.errors import Ga4flowError

# Every command, under its heading in --help.
_COMMANDS = {
    "Get started": (starting.demo, starting.init, starting.upgrade),
    "Work with data on a laptop": (
        pulling.pull,
        running.run,
        running.query,
        reporting.report,
        running.cost,
    ),
    "Check a change": (checking.check, checking.test, diffing.diff),
    "Deploy": (deploying.doctor, deploying.bootstrap, deploying.settings),
    "Watch and steer a pipeline": (
        steering.status,
        steering.approve,
        steering.retry,
        steering.accept,
        steering.pause,
        steering.resume,
    ),
    "Start work by hand": (steering.backfill, steering.rebuild, steering.forget, steering.trigger),
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(str(each.name), each.get_short_help_str(66)) for each in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_on_signals():
                result = super().invoke(ctx)
                sys.stdout.flush()
                return result
        except (BrokenPipeError, click.Abort):
            raise
        except (Exception, KeyboardInterrupt) as error:
            _explain(error)
            raise


def _explain(error: BaseException) -> None:
    """Ends the command with one message, unless the error is click's own or a bug."""
    if stop := next((each for each in chain(error) if isinstance(each, KeyboardInterrupt)), None):
        with suppress(OSError):  # the terminal may be gone
            click.echo("\nInterrupted. Nothing is lost: run it again to carry on.", err=True)
        sys.exit(128 + (stop.number if isinstance(stop, Stopped) else signal.SIGINT))
    if message := shortage(error):
        raise click.ClickException(message) from error
    if isinstance(error, Ga4flowError | OSError):
        raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[command for commands in _COMMANDS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ga4flow")
def main() -> None:
    """Turns Google Analytics 4's BigQuery export into tables that you can trust."""
    from ga4flow.scratch import delete_abandoned

    delete_abandoned()
    # The analysed models are millions of objects that last, which each full collection would walk.
    # So would the last one, as Python exits.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    # Results hold any language, whatever a redirect's default encoding is.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
