"""Access control for log analyses."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from sentinel.accounts.principal import Principal
from sentinel.bots.models import Analysis, AnalysisState, Score
from sentinel.bots.queries import get_ranked_scores


def get_visible_analyses(principal: Principal) -> QuerySet[Analysis]:
    return principal.filter_editable(Analysis.objects.all())


def find_analysis(principal: Principal, analysis_id: int) -> Analysis:
    return get_object_or_404(get_visible_analyses(principal), pk=analysis_id)


def find_score(principal: Principal, analysis_id: int, score_id: int) -> Score:
    return get_object_or_404(get_ranked_scores(find_analysis(principal, analysis_id)), pk=score_id)


def get_selected_analyses(principal: Principal, id_lists: Iterable[str]) -> list[Analysis]:
    """Return the finished analyses in `id_lists`, each of which holds comma-separated ids."""
    raw_ids = " ".join(id_lists).replace(",", " ").split()
    ids = [raw_id for raw_id in raw_ids[:500] if raw_id.isdecimal() and len(raw_id) < 16]
    return list(get_visible_analyses(principal).filter(state=AnalysisState.FINISHED, pk__in=ids))
