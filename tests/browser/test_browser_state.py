"""A storage state that Playwright itself saved, on the form and on the command line."""

import pytest
from playwright.sync_api import expect

APP = """<div id=app></div><script>
  if (localStorage.user) app.innerHTML = `<a href="/${localStorage.user}.pdf">Report</a>`
</script>"""


@pytest.fixture
def saved_login(tab, mock_server, tmp_path):
    site, state_path = mock_server({"/": APP}), tmp_path / "state.json"
    page = tab.context.browser.new_page()
    page.goto(site.url)
    page.evaluate("localStorage.user = 'ann'; document.cookie = 'theme=dark; max-age=600'")
    page.context.storage_state(path=state_path)
    page.close()
    return site, state_path


def test_crawl_form_chosen_file_fills_browser_state(tab, saved_login):
    _, state_path = saved_login
    tab.locator("details:has(#id_browser_state) > summary").first.click()
    tab.get_by_label("Read from a file").set_input_files(state_path)
    expect(tab.get_by_label("Browser state")).to_have_value(state_path.read_text())


def test_crawl_command_browser_state_file_signs_in(saved_login, cli):
    site, state_path = saved_login
    cli.run("crawl", site.url, "--rate", "0", "--render", "--browser-state", state_path)
    assert "/ann.pdf" in [request.path for request in site.requests]
