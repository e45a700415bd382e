"""The definitions in the apps' `reports.py` modules."""

from sentinel.reports.definition import Export, Report, ReportExtension, Subject
from sentinel.reports.hookspecs import EXPORTS, REPORT_EXTENSIONS, REPORTS, SUBJECTS


def get_reports(subject: str = "crawl") -> dict[str, Report]:
    return {report.name: report for report in REPORTS if report.subject == subject}


def get_exports(subject: str = "crawl") -> dict[str, Export]:
    return {export.name: export for export in EXPORTS if export.subject == subject}


def get_report_extensions(report: Report) -> list[ReportExtension]:
    return [extension for extension in REPORT_EXTENSIONS if extension.report == report.name]


def get_subjects() -> list[Subject]:
    return list(SUBJECTS)
