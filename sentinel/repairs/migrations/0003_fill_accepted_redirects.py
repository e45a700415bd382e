from django.db import migrations


def _get_origin(url):
    return "/".join(url.split("/")[:3])


def _get_site(url):
    return _get_origin(url).partition("://")[2].removeprefix("www.")


def _make_relative(url, crawl_url):
    origin = _get_origin(crawl_url)
    return url.removeprefix(origin) if url.startswith(origin + "/") else url


def fill_redirects(apps, schema_editor):
    """Store the old URLs of each accepted decision, from the problems and comparisons that still name them."""
    derivation_model = apps.get_model("repairs", "Derivation")
    for decision in apps.get_model("repairs", "Decision").objects.filter(choice="accepted"):
        derivations = derivation_model.objects.filter(crawl__owner=decision.owner_id, crawl__site=decision.site)
        problems = apps.get_model("repairs", "Problem").objects.filter(derivation__in=derivations, key=decision.key)
        rows = problems.filter(kind="broken").values_list("url", "suggestions", "derivation__crawl__url")
        for url, suggestions, crawl_url in rows:
            target = decision.replacement or (suggestions and suggestions[0][0])
            if target and _get_site(url) == _get_site(crawl_url):
                decision.redirects[_make_relative(url, crawl_url)] = _make_relative(target, crawl_url)
        if decision.replacement and not problems.exists():
            changes = apps.get_model("repairs", "Change").objects.filter(derivation__in=derivations, key=decision.key)
            for url in changes.values_list("url", flat=True):
                decision.redirects[_make_relative(url, url)] = decision.replacement
        decision.save(update_fields=["redirects"])


def invalidate_problems(apps, schema_editor):
    """Stored suggestions rate redirects to logins and aliases as sure. A stale stamp has them derived again."""
    apps.get_model("repairs", "Derivation").objects.filter(name="problems").update(stamp="")


class Migration(migrations.Migration):
    dependencies = [("repairs", "0002_accepted_redirects")]

    operations = [
        migrations.RunPython(fill_redirects, migrations.RunPython.noop),
        migrations.RunPython(invalidate_problems, migrations.RunPython.noop),
    ]
