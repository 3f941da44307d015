"""The commands, as a user runs them."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gpulag
from gpulag_cli.main import app
from support.checks import assert_same_tables

MINE = "mine example/expression.tsv --design example/design.tsv --out out"
CLUSTER = MINE.replace("mine", "cluster")
MODULES = MINE.replace("mine", "modules")
ROOT = Path(__file__).parents[2]


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("simulate --out example --genes 300").exit_code == 0
    return tmp_path / "example"


def test_mine_writes_what_the_library_finds(example):
    outcome = run(f"{MINE} --epsilon 0.05 --permutations 3 --no-report")
    assert outcome.exit_code == 0
    assert outcome.stdout.startswith(
        "3 clusters, with 120 genes in all.\nThe search was exhaustive."
    )
    assert "Back end: numpy" in outcome.stderr

    cube = gpulag.read_cube(example / "expression.tsv", example / "design.tsv")
    assert_same_tables(gpulag.load_result("out"), gpulag.mine(cube, epsilon=0.05, permutations=3))
    record = json.loads(Path("out/run.json").read_text())
    assert (record["format"], record["backend"], record["exhaustive"]) == (3, "numpy", True)
    assert (
        record["inputs"][0]["sha256"]
        == sha256((example / "expression.tsv").read_bytes()).hexdigest()
    )
    assert {"read", "search", "permutations"} <= set(record["timings"])


def test_npz_quiet_and_force(example):
    assert run("simulate --out cube --genes 300 --npz").exit_code == 0
    assert run(MINE).exit_code == 0
    from_table = gpulag.load_result("out")
    assert "--force" in run("mine cube/cube.npz --out out").stderr
    outcome = run("mine cube/cube.npz --out out --force --quiet")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert gpulag.load_result("out").members.gene.equals(from_table.members.gene)


def test_an_empty_result_succeeds_and_its_advice_can_be_pasted(example):
    outcome = run(f"{MINE} --min-genes 50")
    assert outcome.exit_code == 0
    assert gpulag.load_result("out").clusters.empty
    advice = outcome.stdout.split("confirmed to find a cluster:\n")[1].splitlines()[0]
    assert run(f"{MINE} --min-genes 50 {advice} --force").stdout.startswith("3 clusters")


def test_modules_and_compare(example):
    assert run("simulate --model modules --out noisy --genes 300 --missing 0.05").exit_code == 0
    outcome = run("modules noisy/expression.tsv --design noisy/design.tsv --out out")
    assert outcome.stdout.startswith("3 modules")
    assert re.search(
        r"Genes: recovery (0\.9|1\.0)\d+, relevance (0\.9|1\.0)", run("compare out noisy").stdout
    )


def test_cluster_and_compare(example):
    assert run("simulate --model cluster --out reps --genes 300 --noise 0.2").exit_code == 0
    command = "cluster reps/expression.tsv --design reps/design.tsv --out out"
    outcome = run(f"{command} --max-k 5")
    assert outcome.stdout.startswith("3 clusters of 300 genes in 8 conditions.\nThe gap statistic")
    assert "moderated" in outcome.stderr
    assert gpulag.load_result("out").gap.k.tolist() == [1, 2, 3, 4, 5]
    assert run("compare out reps").stdout.startswith("Adjusted Rand index: 1.0000")
    assert "3 tight clusters of 300 genes" in outcome.stdout
    assert "Tight clusters agree at 1.0000" in run("compare out reps").stdout
    assert (
        run(f"{command} -k 2 --method core --no-tight --keep-unchanged --force --quiet").stderr
        == ""
    )
    assert {path.name for path in Path("out").glob("*.tsv")} == {
        "activity.tsv",
        "columns.tsv",
        "genes.tsv",
        "profiles.tsv",
        "rows.tsv",
        "values.tsv",
    }


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("mine absent.tsv --design example/design.tsv --out out", 1, "cannot read absent.tsv"),
        ("mine example --design example/design.tsv --out out", 1, "cannot read example"),
        ("mine example/expression.tsv --out out", 1, "Give a --design sheet"),
        ("mine example/design.tsv --design example/design.tsv --out out", 1, "lacks these columns"),
        (f"{MINE} --epsilon 2", 2, "--epsilon must be a number from 0 to 1"),
        (f"{MINE} --min-genes 0", 2, "--min-genes must be"),
        (f"{MINE} --min-samples 9", 1, "--min-samples is 9, but the data has only 8 samples"),
        (f"{MINE} --by tissue", 1, "no column 'tissue'"),
        (f"{MINE} --all --max-clusters 2", 1, "lower --epsilon"),
        (f"{MINE} --backend cupy", 1, "CuPy is not installed"),
        (f"{MINE} --out example/design.tsv/out", 1, "cannot write"),
        (f"{CLUSTER} -k 0", 2, "-k must be"),
        (f"{CLUSTER} -k 301", 1, "301 clusters cannot be made from 300 genes"),
        (f"{CLUSTER} --method pam", 2, "--method must be one of icore, core"),
        (f"{CLUSTER} --adjust condition", 1, "'condition' is confounded"),
        (f"{CLUSTER} --errors absent.tsv", 1, "cannot read absent.tsv"),
        (f"{CLUSTER} --errors x --adjust y", 2, "leave out --errors"),
        (f"{MODULES} --fdr 1", 2, "--fdr must lie between 0 and 1"),
        (f"{MODULES} --sign up", 2, "--sign must be one of both, positive"),
        (f"{MODULES} --min-times 13", 1, "only 12 time points"),
        ("compare example absent", 1, "cannot read absent"),
        ("simulate --out out --replicates 2", 2, "--replicates does not apply to --model mine"),
        ("simulate --out out --genes 10", 2, "more than --genes"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(example, monkeypatch, command, code, message):
    monkeypatch.setitem(sys.modules, "cupy", None)
    outcome = run(command)
    assert (outcome.exit_code, outcome.stdout) == (code, "")
    assert message in outcome.stderr.splitlines()[-1]
    assert list(example.parent.iterdir()) == [example]


def test_backends(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    outcome = run("backends --check")
    assert outcome.exit_code == 0
    assert re.fullmatch(r"numpy: available.*Check passed\ncupy: unavailable.*\n", outcome.stdout)


def test_starting_up_imports_nothing_heavy():
    code = "import sys, gpulag_cli.main; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_demo_finds_what_it_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports = re.findall(r"Open (.*)", run("demo").stdout)
    assert [Path(each).stat().st_size > 50_000 for each in reports] == [True] * 3
    scores = gpulag.compare("gpulag-demo/modules", "gpulag-demo/data")
    assert min(scores.gene_recovery, scores.gene_relevance) > 0.9
    # What the tutorial says of the mutant.
    found = gpulag.load_result("gpulag-demo/modules")
    terms = found.enrichment.sort_values("q_value").groupby("cluster").term.first()
    mutant = found.samples.query("sample == 'mutant'").set_index("cluster").rename(terms)
    assert mutant.delay.dropna().round().to_dict() == {
        "protein folding": 0,
        "DNA repair": 2,
        "ribosome biogenesis": 0,
    }
    assert mutant.amplitude.round(1).to_dict() == {
        "protein folding": 1,
        "DNA repair": 1,
        "ribosome biogenesis": 0.5,
        "energy storage": 0,
    }
    assert "--force" in run("demo").stderr


def test_apply_and_export(example):
    assert run(f"{MINE} --no-report").exit_code == 0
    again = "apply out example/expression.tsv --design example/design.tsv --out"
    assert run(f"{again} applied").stdout.startswith("The activity of 3 clusters in 96 columns.")
    assert Path("applied/activity.tsv").read_text() == Path("out/activity.tsv").read_text()
    assert "holds the result to apply" in run(f"{again} out --force").stderr
    assert run("export out lists.gmt").exit_code == 0
    assert "--force" in run("export out lists.gmt").stderr
    assert run("export out lists.pdf").exit_code == 2


PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    """Many pages begin with the demo, which would take longer than all their other commands."""
    folder = tmp_path_factory.mktemp("demo") / "gpulag-demo"
    assert run(f"demo --out {folder}").exit_code == 0
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_documented_examples_run_and_links_lead_somewhere(page, demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text(encoding="utf-8")
    shell = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = re.findall(
        r"(?:^|\.venv/bin/)gpulag ([^&#\n]+)", shell.replace("\\\n", ""), re.MULTILINE
    )
    if commands[:1] == ["demo"]:
        shutil.copytree(demo_folder, "gpulag-demo")
        commands.pop(0)
    assert [run(command).exit_code for command in commands] == [0] * len(commands)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles
            ]
