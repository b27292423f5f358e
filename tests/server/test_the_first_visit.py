"""A newcomer's clicks, on the default model with no flags."""

from playwright.sync_api import expect


def test_a_sample_and_every_suggestion_get_an_answer(serve, visit):
    server = serve()
    assert server.url.startswith("http://127.0.0.1:")
    page = visit(server.url)
    expect(page.locator("#primer")).to_contain_text("storage tank")
    page.get_by_role("button", name="What the model knows").click()
    expect(page.get_by_role("dialog")).to_contain_text("farmland")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="road").click()
    expect(page.locator("#answer")).to_contain_text("forest")
    for task in ("Ask", "Ground"):
        page.get_by_role("radio", name=task).check()
        suggestions = page.locator("#suggestions button").all()
        assert len(suggestions) >= 3
        for suggestion in suggestions:
            suggestion.click()
            expect(page.locator("#progress")).to_be_hidden()
            assert page.locator("#failure").is_hidden()
            expect(page.locator("#asked")).to_have_text(suggestion.inner_text())
