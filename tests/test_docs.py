"""The examples in the README and the manual run, and their links lead somewhere."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

import batten

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    page: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}


@pytest.mark.filterwarnings("ignore::batten.BattenWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLES[page]:
        exec(compile(example, page.name, "exec"), names)
    assert any("batten" in example for example in EXAMPLES[page])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", batten.__all__)
def test_a_public_name_has_docstrings_and_is_in_the_reference(name):
    value = getattr(batten, name)
    members = vars(value).items() if inspect.isclass(value) else []
    public = {key: member for key, member in members if not key.startswith("_")}
    described = {k: m for k, m in public.items() if callable(m) or isinstance(m, property)}
    assert value.__doc__
    assert [key for key, member in described.items() if not member.__doc__] == []
    assert f"`{name}" in (ROOT / "docs" / "reference.md").read_text("utf-8")
