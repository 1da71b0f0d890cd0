"""Experiment files and `--set` arguments: one experiment, or one clear message."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from neuroevo.config.experiment_file import build_experiment, dump_experiment, read_experiment
from neuroevo.errors import InputError

BASE = "task:\n  data: a.csv\n  target: y\n"
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))

fuzz = settings(
    max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, *overrides, path=Path("e.yaml")):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_experiment(path, overrides)


def complaint(content, *overrides):
    with pytest.raises(InputError) as caught:
        read(content, *overrides)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_paths_start_from_where_they_were_given():
    task = read(BASE, "task.test=b.csv", path=Path("sub/e.yaml")).task
    assert (task.data, task.test) == (Path.cwd() / "sub/a.csv", Path.cwd() / "b.csv")


def test_a_linked_data_file_keeps_its_name():
    Path("a.csv").symlink_to("blob")
    assert read(BASE).task.data.name == "a.csv"


@pytest.mark.parametrize("name", ["2024", "007", "1.10", "1e3", "2024-01-31", "True", "no", "0x1F"])
def test_column_names_keep_their_spelling(name):
    task = read(f"task: {{data: a.csv, target: {name}, ignore: [{name}]}}", f"task.group={name}").task
    assert (task.target, task.ignore, task.group) == (name, (name,), name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Größe", "prix_€", "é"])
def test_encodings(encoding, name):
    assert read(f"task:\r\n  data: a.csv\r\n  target: {name}\r\n".encode(encoding)).task.target == name


def test_overrides_are_yaml_and_the_last_one_wins():
    overrides = ["seed=1", "seed=2", "search.hidden_layers=[1, 2]", "budget.work=1e-3", "task.decimal=,", "workers="]
    experiment = read(BASE + "workers: 3", *overrides)
    assert (experiment.seed, experiment.workers, experiment.search.hidden_layers) == (2, None, (1, 2))
    assert (experiment.budget.work, experiment.task.decimal) == (0.001, ",")


def test_building_leaves_its_argument_alone():
    data = {"task": {"data": "a.csv", "target": "y"}}
    assert build_experiment(data, ["task.target=z"]) == read(BASE, "task.target=z")
    assert data == {"task": {"data": "a.csv", "target": "y"}}


BAD_FILES = {
    "line 5: unknown key 'search.popsize'. Did you mean 'population'?": BASE + "search:\n  popsize: 3",
    "line 4: 'seed' must be a whole number of at least 0, not true.": BASE + "seed: true",
    "line 1: 'task.target' is missing": "task:\n  data: a.csv",
    "line 4: 'task.target' is already set on line 3": BASE + "  target: z",
    "line 2: YAML does not allow a tab": "task:\n\tdata: a.csv",
    "line 4: this is not valid YAML": BASE + "  ignore: [a, b\nseed: 1\n",
    "backslashes in single quotes": 'task:\n  data: "C:\\Users\\a.csv"',
    "line 4: the character '\\x07' is not allowed": BASE + "\a",
    "line 4: YAML tags are not supported": BASE + "seed: !!python/object/apply:os.getpid []",
    "line 1: a key must be a name": "[a]: 1",
    "another document": BASE + "---\n" + BASE,
    "not valid YAML": "%YAML 1.9\n---\n" + BASE,
    "the file is empty": "# nothing\n",
    "is empty": "",
    "the settings must hold keys with values": "- task",
    "not a text file": b"\x00\xd8\x00",
    "too large": "#" * 600_000,
    "nested more than": "[" * 100_000,
    "line 1: values are nested": "task: &t {data: *t}",
    "aliases repeat": ALIAS_BOMB,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_one_message(message):
    said = complaint(BAD_FILES[message])
    assert said.startswith("e.yaml")
    assert message in said


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "expected KEY=VALUE"),
        ("search..population=3", "expected KEY=VALUE"),
        ("serch.population=3", "Did you mean 'search'?"),
        ("task.target=[y", "not valid YAML"),
        ("task.target=[y]", "must be a column name"),
        ("task.target.name=y", "must be a column name"),
        ("task={data: b.csv, target: []}", "must be a column name"),
    ],
)
def test_a_bad_override_is_named(override, message):
    said = complaint(BASE, override)
    assert said.startswith(f"--set {override}: ")
    assert message in said


def test_a_file_that_cannot_be_read():
    Path("churn.yaml").touch()
    with pytest.raises(InputError, match=r"chrun.yaml: cannot read .* Did you mean 'churn.yaml'"):
        read_experiment("chrun.yaml")
    with pytest.raises(InputError, match="cannot read"):
        read_experiment(Path.cwd())


def test_a_dump_shows_the_defaults_and_takes_a_new_budget():
    text = dump_experiment(read(BASE), Path("run"))
    assert {"  data: ../a.csv", "  hidden_layers: [0, 4]", "  work: null"} <= set(text.splitlines())
    assert read(text).budget.limits() == {"work": 10}
    assert read(text, "budget.time=2h").budget.limits() == {"time": 7200}


names = st.text(min_size=1, max_size=8) | st.sampled_from(["1", "null", "true", "a: b", "? x", "<<", "1_0", " ", "~"])
labels = names | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False)


@fuzz
@given(names, labels, st.sampled_from([0, 1e-7, "./0.5", "./~", "run/b.csv"]), st.sampled_from([".", "run"]))
def test_a_dump_reads_back_equal(name, label, test, folder):
    task = {"target": name, "ignore": [name], "positive": label, "class_weight": {label: 2}, "test": test}
    experiment = build_experiment({"task": {"data": "a.csv", **task}, "budget": {"time": "8h"}})
    assert read(dump_experiment(experiment, Path(folder)), path=Path(folder, "e.yaml")) == experiment


SYNTAX = [*"\n\t:,-?[]{}#&*!|>'\"%~=.\\_1", ": ", "\n  ", "---", "&a ", "*a", "<<", "!!int ", "!!bool ", "0x", ".nan"]
WORDS = ["task", "test", "ignore", "class_weight", "budget", "time", "search", "hidden_layers", '"\\ud800"']
pieces = st.sampled_from(SYNTAX + WORDS)
scraps = st.lists(pieces | st.text(max_size=2), max_size=8).map("".join)


@fuzz
@given(scraps, st.integers(0, len(BASE)), st.sampled_from(["", "task.data=", "task.positive=", "budget="]), st.binary())
def test_any_input_gives_an_experiment_or_one_message(scrap, position, key, noise):
    for arguments in [(BASE[:position] + scrap + BASE[position:],), (BASE, key + scrap), (noise,)]:
        try:
            read(*arguments)
        except InputError as error:
            assert "\n" not in str(error)
