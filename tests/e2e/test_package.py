"""The packages that `make package` has written, and what `cmake --install` installs."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import BIN, Site, conda_tool, install, needs_root

pytestmark = pytest.mark.package
PACKAGES = BIN.parent / "package"
EXAMPLE = "share/doc/sheaf/examples/mandelbrot"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    install("package-test")
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BIN.parent, "--prefix", folder)
    return folder


def unpack(folder):
    [tarball] = PACKAGES.glob("*.tar.gz")
    with tarfile.open(tarball) as opened:
        opened.extractall(folder / "unpacked")
    [top] = (folder / "unpacked").iterdir()
    return top.rename(folder / "moved")


def draw_picture(root, prefix):
    site = Site(root, prefix / "bin")
    shutil.copytree(prefix / EXAMPLE, site.work, dirs_exist_ok=True)
    site.run("up")
    try:
        strips = site.out("submit", "render.sh").strip()
        picture = site.out("submit", "-d", f"afterok:{strips}", "assemble.sh").strip()
        assert len(site.output(picture).splitlines()) > 10
        assert site.output(site.shell("echo carried", "--portable")) == "carried\n"
    finally:
        site.run("down", "--cancel")


def test_what_is_installed_runs_the_example(root, prefix):
    draw_picture(root, shutil.copytree(prefix, root / "prefix"))


def test_the_installed_manuals_links_lead_somewhere(prefix):
    pages = list((prefix / "share/doc/sheaf").rglob("*.md"))
    links = [
        page.parent / file
        for page in pages
        for file in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_tarball_runs_it_wherever_it_lies(root):
    draw_picture(root, unpack(root))


@needs_root
def test_an_ordinary_user_runs_the_tarball_with_nothing_but_the_old_glibc(root, prefix):
    unpack(root)
    shutil.copytree(Path(conda_tool("sysroot")) / "lib64", root / "lib64", symlinks=True)
    for folder in ("bin", "dev", "etc", "proc", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)
    (root / "etc/passwd").write_text("ana:x:4321:4321::/tmp:/bin/sh\n")
    run(shutil.copy("/bin/busybox", root / "bin"), "--install", root / "bin")
    work = """
        export PATH=/moved/bin:/bin SHEAF_HOME=/tmp/site
        cd && /lib64/libc.so.6 && sheaf up && sheaf submit --signal USR1@60 -t 5 -- echo hello &&
        sheaf wait 1 && sheaf logs 1 && sheaf show 1 && sheaf report &&
        { sheaf up --config /etc/passwd 2>&1; sheaf down; }"""
    enter = 'mount --rbind /dev dev && mount -t proc proc proc && exec chroot . /bin/su ana -c "$0"'
    output = run("unshare", "-mpf", "sh", "-c", enter, work, cwd=root).stdout
    assert "release version 2.28" in output
    assert "\nhello\n" in output
    assert "USR1, 1 min before" in output
    # The parser throws, so the unwinder works.
    assert "sheaf: /etc/passwd:1" in output


def test_lintian_accepts_the_deb(prefix):
    run("lintian", "--fail-on", "error,warning", *PACKAGES.glob("*.deb"))


def test_systemd_accepts_the_units(prefix):
    units = sorted(prefix.glob("lib/systemd/system/*"))
    assert [unit.name for unit in units] == ["sheaf-agent.service", "sheaf-site.service"]
    verdict = run("env", f"MANPATH={prefix}/share/man", "systemd-analyze", "verify", *units)
    assert verdict.stderr == ""


@pytest.mark.parametrize("program", ["sheaf", "sheafd", "sheaf-keeper"])
def test_each_program_gives_the_packages_version(prefix, program):
    version = run("dpkg-deb", "--field", *PACKAGES.glob("*.deb"), "Version").stdout
    assert run(prefix / "bin" / program, "--version").stdout == f"{program} {version}"


def test_each_commands_man_page_has_every_word_of_its_help(prefix):
    def words(text):
        return set(re.findall(r"[-\w]+", text))

    commands = re.findall(r"(?m)^  (\w+)", run(prefix / "bin/sheaf", "--help").stdout)
    assert len(commands) > 40
    for command in commands:
        page = run("man", "--warnings", "-M", prefix / "share/man", f"sheaf-{command}")
        assert page.stderr == ""
        text = run(prefix / "bin/sheaf", command, "--help").stdout
        assert words(text) - words(page.stdout) <= {"Usage", "Options"}


BASH = """
. "$0/share/bash-completion/completions/sheaf"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_sheaf sheaf "${@: -1}" "${@: -2:1}"
echo "${COMPREPLY[@]}"
"""
# Completion needs a terminal. Tab inserts every match, and the line is then printed.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=($0/share/zsh/site-functions \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'every() { _main_complete; compstate[insert]=all }; zle -C every complete-word every'
zpty -w shell 'bindkey -e; bindkey ^I every; offers() { print OFFERS"": ${@:'$#'} :END }'
zpty -w shell "$*"$'\t\x01''offers '
zpty -r shell output '*OFFERS:*:END*'
print ${${output##*OFFERS:}%%:END*}
"""


@pytest.mark.parametrize(("shell", "script"), [("bash", BASH), ("zsh", ZSH)], ids=["bash", "zsh"])
def test_completion_offers_commands_options_verbs_and_jobs(site, prefix, shell, script):
    def offers(line):
        words = f"sheaf {line}".split(" ")
        return set(
            run(shell, "-c", script, prefix, *words, env=site.env, timeout=60).stdout.split()
        )

    job = site.shell("true", "--hold")
    assert offers("su") == {"submit", "subscribe", "suspend"}
    assert offers("submit --stage") == {"--stage-in", "--stage-out"}
    assert offers("nodes re") == {"remove", "resume"}
    assert offers("release ") == {job}
    assert job not in offers("update --job-name ")
