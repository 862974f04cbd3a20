"""One project with all core models and nine generated days, for the tests that only read it."""

from ga4flow.generator import Site
from tests.pipeline import day, make_project, open_pipeline

SITE = Site(events_per_day=1000)


def nine_days(build_once):
    """Returns its folder. Eight days were loaded together, and the last run loaded the ninth."""

    def build(folder):
        with open_pipeline(make_project(folder)) as pipeline:
            for number in range(1, 9):
                pipeline.store(number, SITE.export(day(number)))
            pipeline.sweep()
            pipeline.play(9, SITE.export(day(9)))

    return build_once("nine-days", build)
