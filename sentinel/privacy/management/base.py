"""The base class of `sentinel census` and `sentinel survey`."""

import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from crawler.exceptions import InvalidOptionsError
from sentinel.accounts.administrator import get_local_administrator
from sentinel.core.management import SentinelCommand
from sentinel.crawls.management.utils import add_option_flag
from sentinel.jobs.periodic import run_periodically
from sentinel.privacy.job_consumer import JobInterruptedError
from sentinel.privacy.models import JobState
from sentinel.privacy.options import StudySchema
from sentinel.privacy.site_list import read_text
from sentinel.reports.definition import Subject


class StudyCommand(SentinelCommand):
    schema: StudySchema
    subject: Subject
    services: ModuleType

    def process_study(self, study: Any) -> None:
        """Process the unclaimed jobs of `study`. Raise JobInterruptedError on SIGINT or SIGTERM."""
        raise NotImplementedError

    def format_summary(self, study: Any) -> str:
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        help = "A text or CSV file of sites, - for standard input, or absolute URLs."
        parser.add_argument("sources", metavar="FILE", nargs="*", help=help)
        parser.add_argument("--name", metavar="TEXT", help="A display name.")
        parser.add_argument("--resume", metavar="ID", help="Resume a stopped or killed run.")
        for name, (option, default) in self.schema.options.items():
            add_option_flag(parser, name, option, default)

    def handle(self, *args: Any, **arguments: Any) -> None:
        study = self._resume_study(arguments["resume"]) if arguments["resume"] else self._create_study(arguments)
        self.stdout.write(study.public_id)
        self.stdout.flush()
        try:
            self._run_to_completion(study)
        except (JobInterruptedError, KeyboardInterrupt):
            self.services.stop_study(study)
            raise CommandError(f"Stopped. {self._format_resume_hint(study)}", returncode=130) from None
        if study.state != JobState.FINISHED:
            raise CommandError(f"{study.error_message or 'It was stopped.'} {self._format_resume_hint(study)}")
        print(self.format_summary(study), file=sys.stderr)

    def _create_study(self, arguments: dict[str, Any]) -> Any:
        values = {name: arguments[name] for name in (*self.schema.options, "name")}
        try:
            return self.services.create_study(
                get_local_administrator(), {**values, "sites": _read_sources(arguments["sources"])}
            )
        except InvalidOptionsError as error:
            flags = {name: f"--{name.replace('_', '-')}: " for name in self.schema.options}
            lines = [flags.get(name, "") + message for name, message in error.option_errors.items()]
            raise CommandError("\n".join(lines), returncode=2) from None

    def _resume_study(self, raw_id: str) -> Any:
        if (study := self.subject.find(raw_id) or self.subject.find(self.subject.name + raw_id)) is None:
            raise CommandError(f"There is no {self.subject.name} {raw_id!r}.", returncode=2)
        self.services.resume_study(study)
        return study

    def _run_to_completion(self, study: Any) -> None:
        """Process `study` until it is inactive. Server workers may hold jobs, so this can outlast the local work."""
        with tqdm(total=study.listed, initial=study.done, leave=False, disable=None) as bar:

            def update_bar() -> None:
                if current := self.subject.find(study.public_id):
                    bar.total = current.listed
                    bar.update(current.done - bar.n)

            with run_periodically(update_bar, 1):
                while self._is_active(study):
                    self.process_study(study)
                    if self._is_active(study):
                        time.sleep(0.5)

    def _is_active(self, study: Any) -> bool:
        if self.subject.find(study.public_id) is None:
            raise CommandError(f"{study.public_id} has been deleted.")
        study.refresh_from_db()
        return bool(study.is_active)

    def _format_resume_hint(self, study: Any) -> str:
        return f"To resume: sentinel {self.subject.name} --resume {study.public_id}"


def _read_sources(sources: list[str]) -> str:
    try:
        return "\n".join(map(_read_source, sources))
    except OSError as error:
        raise CommandError(f"{error.filename} cannot be read: {error.strerror}.", returncode=2) from None
    except ValueError as error:
        raise CommandError(str(error), returncode=2) from None


def _read_source(source: str) -> str:
    if source == "-":
        return read_text(sys.stdin.buffer)
    if source.lower().startswith(("http://", "https://")):  # A bare name may be a misspelled file name.
        return source
    with Path(source).open("rb") as file:
        return read_text(file)
