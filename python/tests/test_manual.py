import re
from pathlib import Path

import pytest

import pleach

ROOT = Path(__file__).parents[2]


def read_code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize(
    ("page", "min_line_count"),
    [
        ("python.md", 11),
        ("dependencies.md", 3),
        ("guides/replace-benepar.md", 5),
        ("guides/subjects-and-objects.md", 4),
    ],
)
def test_examples_print_the_documented_output(page, min_line_count, treebank, monkeypatch, capsys):
    monkeypatch.chdir(treebank.parent)
    for name in ("train.mrg", "dev.mrg"):
        Path(name).write_text(treebank.read_text())
    code = read_code_blocks(page, "python")
    exec(code, {})
    expected = re.findall(r"^print\(.*\)(?:  |\n)# (.*)$", code, re.MULTILINE)
    assert len(expected) >= min_line_count
    assert capsys.readouterr().out.splitlines() == expected


def test_cpp_guide_quotes_the_example_that_the_install_test_runs():
    program = read_code_blocks("guides/embed-in-cpp.md", "cpp")
    assert "int main" in program and program in (ROOT / "examples" / "parse.cpp").read_text()
    commands = read_code_blocks("guides/embed-in-cpp.md", "cmake").splitlines()
    project = (ROOT / "examples" / "CMakeLists.txt").read_text()
    assert commands and all(command in project for command in commands)


def test_label_page_lists_the_bundled_labels():
    text = (ROOT / "docs" / "labels.md").read_text("utf-8")
    labels = re.findall(r"^\| (?:``` |`)(\S+?)(?: ```|`) \|", text, re.MULTILINE)
    assert sorted(labels) == sorted(pleach.Grammar.english().labels)
