"""The manual's guides run, its configurations load, and what it names is there."""

import re
import tomllib
from pathlib import Path

import pytest
from clusters import attach
from harness import needs_root

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def follow(site, text, token=""):
    """Types the text, with loopback for the network, and gives what it printed."""
    for shown, meant in (("sudo ", ""), ("0.0.0.0:7400", "127.0.0.1:0"), ("TOKEN", token)):
        text = text.replace(shown, meant)
    shell = site.spawn("bash", "-ec", text)
    out, err = shell.communicate(timeout=300)
    assert shell.returncode == 0, out + err
    return out


def test_the_researchers_guide(fresh):
    out = follow(fresh, "\n".join(blocks(TOP / "docs/researchers.md", "sh")))
    for line in ("55", "inputs/77.txt is empty", "500", "4950"):
        assert line in out.splitlines()
    assert out.count("inputs/77.txt") > 1
    assert fresh.read("results/77.txt") == "3003\n"


def test_the_owners_guide(grid):
    page, desktop = TOP / "docs/owners.md", grid.machine()
    follow(desktop, *blocks(page, "sh"), grid.token("node"))
    desktop.write("node.toml", blocks(page, "toml")[0].replace('"ana"', '"root"'))
    desktop.run("up")
    for command in re.findall(r"(?m)^\| `(.+?)`", page.read_text()):
        follow(desktop, command)
    assert not desktop.home.exists()
    assert len(grid.nodes()) == 1


@needs_root
@pytest.mark.unsanitized("an engine's guests run the keeper in a sandbox")
def test_the_administrators_guide(fresh_grid, slurm):
    page = TOP / "docs/administrators.md"
    machines = {name: fresh_grid.machine() for name in ("physics", "a server", "chemistry")}
    attach(machines["chemistry"], slurm)
    machines["chemistry"].write("chemistry.toml", *blocks(page, "toml"))
    token = ""
    for text in blocks(page, "sh"):
        out = follow(machines[text.splitlines()[0].removeprefix("# At ")], text, token)
        token = out.strip()
    assert len(machines["physics"].json("nodes")) == 2
    [job] = machines["physics"].json("jobs", "--all")
    assert (job["state"], job["site"], job["engine"]) == ("completed", "chemistry", "cluster")


def test_every_configuration_loads(fresh):
    refused = []
    for page in PAGES:
        for text in blocks(page, "toml"):
            keys = tomllib.loads(text)
            fresh.write("it/job.toml", text)
            for step in keys.get("steps", {}):
                fresh.write(f"it/{step}/job.toml", "command = ['true']")
            is_job = {"command", "steps"} & set(keys)
            words = ("submit", "--dry-run", "it") if is_job else ("policy", "check", "it/job.toml")
            done = fresh.run(*words, status=None)
            # A workflow, once it has been read, needs a site.
            if done.returncode != (3 if "steps" in keys else 0):
                refused.append(f"{page.name}: {done.stderr}")
    assert not refused, "".join(refused)


def test_every_command_and_option_exists(fresh):
    unknown = []
    for page in PAGES:
        shown = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
        for line in shown + re.findall(r"`(sheaf [^`]+)`", prose(page)):
            for command, rest in re.findall(r"(?:^|[( ])sheaf ([a-z]+)([^#|&;)]*)", line):
                said = fresh.run(command, "--help", status=None).stdout
                options = re.findall(r"(?<= )--?[a-zA-Z][-\w]*", re.split(r" -- |'|\"", rest)[0])
                if not said or set(options) - set(re.findall(r"[-\w]+", said)):
                    unknown.append(f"{page.name}: {line}")
    assert not unknown, "\n".join(unknown)


def test_the_references_leave_nothing_out(fresh):
    listed = re.findall(r"`sheaf ([a-z]+)", (TOP / "docs/commands.md").read_text())
    assert set(listed) == set(re.findall(r"(?m)^  ([a-z]+)  ", fresh.out("--help")))

    source = "".join(path.read_text() for path in TOP.glob("src/formats/*.cpp"))
    keys = set(re.findall(r'\bkey\(\s*"(?:[a-z_]+\.)*([a-z_]+)"', source))
    manual = "".join(page.read_text() for page in PAGES)
    assert len(keys) > 100
    assert not {key for key in keys if not re.search(rf"[`.\[]{key}[`\] ]|\b{key} = ", manual)}


@each_page
def test_every_link_and_path_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", prose(target))
            assert anchor in [
                re.sub(r"[^-\w ]", "", it).lower().replace(" ", "-") for it in headings
            ]
    for path in re.findall(r"`(\w+/[-\w/]+\.(?:cpp|h))`", page.read_text()):
        assert (TOP / path).exists() or (TOP / "src" / path).exists(), path
