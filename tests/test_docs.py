"""The manual's code runs, and its settings reference is the schema's. Run this file to write that reference."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from neuroevo.config import TASKS, Experiment, Reading, Settings
from neuroevo.experiment_file import read_experiment
from neuroevo.runs.identity import data_files, file_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPENING = """# Settings

An experiment is a YAML file of at most 500 kB. Paths in it start from its folder, and those given with
`--set KEY=VALUE` from the working folder. An unknown key or a wrong type is an error that names its line.
"""


def settings_reference():
    def table(section, skip=()):
        yield "| Key | Default | Meaning |\n|---|---|---|"
        for name, field in section.model_fields.items():
            if name not in (*sections, "task", "kind", *skip):
                yield f"| `{name}` | {default_of(field)} | {field.description} |"

    def default_of(field):
        if field.is_required():
            return "required"
        shown = str(list(field.default) if isinstance(field.default, tuple) else field.default).lower()
        return "" if shown in ("none", "[]", "{}") else f"`{shown}`"

    sections = {n: f.annotation for n, f in Experiment.model_fields.items() if type(f.annotation) is type(Settings)}
    parts = [OPENING, *table(Experiment)]
    for kind, task in TASKS.items():
        default = ", the default" * (kind == "table")
        parts += [f"\n## `task` with `kind: {kind}`{default}\n\n{task.__doc__}\n", *table(task, Reading.model_fields)]
    parts += ["\n## Reading files\n\nEvery `task` that has `data` takes these too.\n", *table(Reading)]
    for name, section in sections.items():
        parts += [f"\n## `{name}`\n\n{section.__doc__}\n", *table(section)]
    return "\n".join(parts) + "\n"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    monkeypatch.chdir(tmp_path)


def test_the_settings_reference_is_current():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == settings_reference()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, checkout, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert "size" in capsys.readouterr().out


@pytest.mark.slow
def test_the_guides_commands_run(cli, checkout, tmp_path):
    for line in blocks(ROOT / "docs/tables.md", "sh")[0].splitlines():
        cli(*shlex.split(line)[1:])
    assert (tmp_path / "results/credit/scored.csv").read_text().startswith("prediction,p_bad,p_good\n")


def test_yaml_examples_are_valid_experiments(checkout):
    for example in (block for page in PAGES for block in blocks(page, "yaml")):
        Path("experiments/example.yaml").write_text(example)
        assert all(
            Path(file_of(file)).exists() for file in data_files(read_experiment("experiments/example.yaml")).values()
        )


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            assert (page.parent / name).exists(), (page.name, name)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / name).read_text(encoding="utf-8").lower()


if __name__ == "__main__":
    (ROOT / "docs/settings.md").write_text(settings_reference(), encoding="utf-8")
