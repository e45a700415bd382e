from tests.bots.logs import format_log_line, run_analysis


def route_samples(owner, crawl):
    analysis = run_analysis(owner, [format_log_line(target="/private/SECRET")], crawl=crawl)
    analysis.name = "SECRET logs"
    analysis.save()
    ids = {"analysis_id": analysis.pk, "score_id": analysis.scores.get().pk, "traffic_id": analysis.joins.get().pk}
    return {**ids, "demo-page:page": "visit/"}
