from sentinel.privacy.models.census import Census, Evidence, Site
from sentinel.privacy.models.crawls import CrawlPrivacyStats, PageTrait, ThirdParty, ThirdPartyLoad, Thumbnail
from sentinel.privacy.models.findings import Contact, Cookie, Finding, Fingerprint, FlashEmbed, PartyStats, StoredKey
from sentinel.privacy.models.jobs import Job, JobState
from sentinel.privacy.models.survey import Survey, SurveyPage

__all__ = [
    "Census",
    "Contact",
    "Cookie",
    "CrawlPrivacyStats",
    "Evidence",
    "Finding",
    "Fingerprint",
    "FlashEmbed",
    "Job",
    "JobState",
    "PageTrait",
    "PartyStats",
    "Site",
    "StoredKey",
    "Survey",
    "SurveyPage",
    "ThirdParty",
    "ThirdPartyLoad",
    "Thumbnail",
]
