from sentinel.bots.models.analysis import Analysis, AnalysisState, PathBatch, RobotsViolation, Score
from sentinel.bots.models.traffic import Hits, Traffic, UncrawledNotFound

__all__ = ["Analysis", "AnalysisState", "Hits", "PathBatch", "RobotsViolation", "Score", "Traffic", "UncrawledNotFound"]
