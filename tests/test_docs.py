"""The manual's code runs, and its settings reference is the schema's. Run this file to write that reference."""

import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from neuroevo.config.experiment import SETTINGS_OF, Experiment
from neuroevo.config.experiment_file import read_experiment
from neuroevo.config.sections import Reading
from neuroevo.config.values import Settings
from neuroevo.runs.identity import data_files, file_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPENING = """# Settings

An experiment is a YAML file of at most 500 kB. Paths in it start from its folder, and those given with
`--set KEY=VALUE` from the working folder. An unknown key or a wrong type is an error that names its line.

For completion in an editor, begin the file with `# yaml-language-server: $schema=PATH`, where PATH leads to
[experiment.schema.json](experiment.schema.json).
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
    for kind, task in SETTINGS_OF.items():
        default = ", the default" * (kind == "table")
        parts += [f"\n## `task` with `kind: {kind}`{default}\n\n{task.__doc__}\n", *table(task, Reading.model_fields)]
    parts += ["\n## Reading files\n\nEvery `task` that has `data` takes these too.\n", *table(Reading)]
    for name, section in sections.items():
        parts += [f"\n## `{name}`\n\n{section.__doc__}\n", *table(section)]
    return "\n".join(parts) + "\n"


def json_schema():
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Experiment.model_json_schema()
    return json.dumps(schema, indent=1) + "\n"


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
    """They run in the order of the manual, with a smaller budget."""
    for guide in ("tables", "export", "targeting", "forecasts", "agents"):
        for line in "".join(blocks(ROOT / f"docs/{guide}.md", "sh")).splitlines():
            _, command, *arguments = shlex.split(line, comments=True)
            cli(command, *arguments, *["--set", "budget={evaluations: 6}"] * (command in ("fit", "run")))
    assert (tmp_path / "results/credit/scored.csv").read_text().startswith("prediction,p_bad,p_good\n")
    assert (tmp_path / "credit.c").exists() and (tmp_path / "results/lander/replay.gif").exists()


def test_the_json_schema_is_current_and_takes_what_the_reader_takes():
    assert (ROOT / "docs/experiment.schema.json").read_text(encoding="utf-8") == json_schema()
    validator, read = jsonschema.Draft202012Validator(json.loads(json_schema())), YAML(typ="safe").load
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    for text in (*examples, *(path.read_text(encoding="utf-8") for path in (ROOT / "experiments").glob("*.yaml"))):
        validator.validate(read(text))
    for mistake in ("search: {popsize: 3}", "budget: {work: -1}", "workers: many"):
        assert not validator.is_valid(read(f"task: {{data: a.csv, target: b}}\n{mistake}"))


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
    (ROOT / "docs/experiment.schema.json").write_text(json_schema(), encoding="utf-8")
