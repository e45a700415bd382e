import pytest

from tests.bots.logs import run_analysis


@pytest.fixture
def scores(administrator):
    """Return a function that scores logs and returns each crawler's row by name."""
    return lambda *logs, **more: {
        score.agent: score for score in run_analysis(administrator, *logs, **more).scores.all()
    }
