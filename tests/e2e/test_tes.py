"""The site as a GA4GH Task Execution Service, with tasks in real containers."""

import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, conda_tool, needs_root, until
from shipping import runtime
from tasking import BASE, PORTAL, SPEC, Tes, description, shell

pytestmark = [needs_root, pytest.mark.unsanitized("only a static keeper runs in an image")]

NOWHERE = shell("127.0.0.1:1/none", "true")


def serving(site, name="apptainer"):
    return site.up(site=PORTAL, node=f'container_runtime = "{runtime(name)}"')


@pytest.fixture
def idle(fresh):
    """A site at which tasks stay queued."""
    return fresh.up(site=PORTAL, node="container_runtime = false")


@pytest.mark.parametrize("name", ["apptainer", "podman"])
def test_a_guests_executors_share_files_from_urls_to_urls(fresh, registry, web, name):
    tes = Tes(serving(fresh, name), "partner")
    web.files["/a%20b.txt"] = b"b\na\n"
    sort = {"image": registry.push("one"), "command": ["sort"], "stdin": "/in/words"}
    text = """cat /etc/mark /vol/sorted /note > /result; echo $COLOUR $PWD; echo sorry >&2
        mkdir -p /out/deep; echo 1 > '/out/deep/x y'; echo 2 > /logs/a.log; echo 3 > /logs/b.txt"""
    task = tes.create(
        sort | {"stdout": "/vol/sorted"},
        shell(registry.name("one"), "exit 5", ignore_error=True),
        shell(registry.push("two"), text, env={"COLOUR": "$(red)"}, workdir="/vol"),
        name="chain",
        volumes=["/vol/"],
        inputs=[
            {"url": web.url("/a%20b.txt"), "path": "/in/words"},
            {"content": "note\n", "path": "/note"},
        ],
        outputs=[
            {"path": "/result", "url": web.url("/result")},
            {"path": "/out", "url": web.url("/out?key=1"), "type": "DIRECTORY"},
            {"path": "/logs/*.log", "path_prefix": "/logs/", "url": web.url("/logs")},
        ],
        resources={"cpu_cores": 2, "ram_gb": 0.5, "disk_gb": None},
    )
    whole = tes.finish(task)
    assert whole["state"] == "COMPLETE", whole
    del web.files["/a%20b.txt"]
    assert web.files == {
        "/result": b"two\na\nb\nnote\n",
        "/out/deep/x%20y?key=1": b"1\n",
        "/logs/a.log": b"2\n",
    }
    [log] = whole["logs"]
    assert [it["exit_code"] for it in log["logs"]] == [0, 5, 0]
    assert (log["logs"][2]["stdout"], log["logs"][2]["stderr"]) == ("$(red) /vol\n", "sorry\n")
    assert {it["url"]: int(it["size_bytes"]) for it in log["outputs"]} == {
        web.url(path): len(content) for path, content in web.files.items()
    }
    basic = tes.get(task, "BASIC")
    assert "content" not in basic["inputs"][1]
    assert "stdout" not in basic["logs"][0]["logs"][2]
    job = fresh.show(task)
    assert (job["name"], job["user"]) == ("chain", "partner")
    assert (job["request"]["cpus_per_rank"], job["request"]["memory_mib"]) == (2, 512)


def test_file_urls_are_those_of_the_tokens_own_account(fresh, registry, web):
    tes = Tes(serving(fresh))
    fresh.write("my data/one", "1\n")
    web.files["/two"] = b"2\n"
    text = f"cat /data/one /two > /out/both; cp /out/both /out/copy; test ! -e {fresh.work}"
    task = {
        "inputs": [
            {"url": f"file://{fresh.work}/my%20data", "path": "/data", "type": "DIRECTORY"},
            {"url": web.url("/two"), "path": "/two"},
        ],
        "outputs": [
            {"url": f"{fresh.work}/new/results", "path": "/out", "type": "DIRECTORY"},
            {"url": web.url("/both"), "path": "/out/both"},
        ],
    }
    executor = shell(registry.push("one"), text)
    whole = tes.finish(tes.create(executor, **task))
    assert whole["state"] == "COMPLETE", whole
    assert fresh.read("new/results/copy") == web.files["/both"].decode() == "1\n2\n"
    status, message = Tes(fresh, "partner").refusal(executor, **task)
    assert (status, message) == (403, "a guest has no files at this site")


def test_each_way_to_fail_has_its_state_and_its_cause(fresh, registry, web):
    tes, image = Tes(serving(fresh)), registry.push("one")
    fine, made = shell(image, "echo > /out/x"), {"path": "/out/x", "url": web.url("/closed/x")}
    here = [{"url": str(fresh.work), "path": "/here", "type": "DIRECTORY"}]
    causes = {
        tes.create(shell(image, "exit 3"), fine): ("EXECUTOR_ERROR", "exited with code 3"),
        tes.create(shell(registry.name("no"), "true")): ("SYSTEM_ERROR", "cannot get the image"),
        tes.create(shell(registry.name("no"), "true"), inputs=here): (
            "SYSTEM_ERROR",
            "cannot start a container",
        ),
        tes.create(fine, inputs=[{"url": web.url("/no"), "path": "/a"}]): ("SYSTEM_ERROR", "404"),
        tes.create(shell(image, "true"), outputs=[made]): ("SYSTEM_ERROR", "not make '/out/x'"),
        tes.create(fine, outputs=[made]): ("SYSTEM_ERROR", "cannot upload"),
    }
    for task, (state, cause) in causes.items():
        whole = tes.finish(task)
        assert whole["state"] == state
        assert cause in " ".join(whole["logs"][-1]["system_logs"])
        assert whole["logs"][-1]["outputs"] == []
    assert [it["exit_code"] for it in tes.get(next(iter(causes)))["logs"][0]["logs"]] == [3]

    endless = tes.create(shell(image, "sleep 1000"))
    until(lambda: tes.state(endless) == "RUNNING")
    assert tes.cancel(endless) == {}
    assert tes.finish(endless)["state"] == "CANCELED"
    assert tes.cancel(next(iter(causes))) == {}


def test_a_list_is_filtered_paged_and_has_only_the_callers_own(idle):
    tes, other = Tes(idle), Tes(idle, "partner")
    idle.shell("true")
    theirs = other.create(NOWHERE, name="align")
    one = tes.create(NOWHERE, name="align-1", tags={"run": "a", "step": ""})
    two = tes.create(NOWHERE, name="align-2", tags={"run": "b"})
    three = tes.create(NOWHERE, name="sort")
    tes.cancel(two)
    idle.crash("site")
    idle.run("up")
    tes = Tes(idle, token=tes.token)

    assert tes.ids() == [three, two, one]
    assert tes.ids(name_prefix="align") == tes.ids(tag_key="run") == [two, one]
    assert tes.ids(state="QUEUED", view="FULL") == [three, one]
    assert tes.ids(tag_key=["run", "step"], tag_value="a") == [one]
    assert tes.ids(tag_key="run", tag_value="c") == []
    first = tes.call("GET", "/tasks", page_size=2)
    rest = tes.call("GET", "/tasks", page_size=2, page_token=first["next_page_token"])
    assert rest == {"tasks": [{"id": one, "state": "QUEUED"}]}
    assert tes.get(one)["tags"] == {"run": "a", "step": ""}
    for task in (theirs, "1", "x", "-1"):
        assert tes.fetch("GET", f"{BASE}/tasks/{task}")[0] == 404
        assert tes.fetch("POST", f"{BASE}/tasks/{task}:cancel")[0] == 404


def test_a_bad_task_is_refused_by_its_field(idle):
    tes = Tes(idle)
    odd = {"backend_parameters": {"VmSize": "large", "Time": "2h"}}
    for task, cause in (
        ({"inputs": [{"path": "/a/../../b", "content": "x"}]}, "inputs[0].path must be"),
        ({"inputs": [{"path": "/a", "url": "s3://bucket/a"}]}, "not an http, https or file URL"),
        ({"outputs": [{"path": "/a/*", "url": "/a"}]}, "must begin with a path_prefix"),
        ({"volumes": ["/"]}, "volumes[0] must be"),
        ({"resources": {"cpu_cores": "two"}}, "$.resources.cpu_cores"),
        ({"resources": {"cpu_cores": 99}}, "could never run"),
        ({"resources": odd | {"backend_parameters_strict": True}}, "'VmSize' is not supported"),
    ):
        status, message = tes.refusal(NOWHERE, **task)
        assert (status, cause in message) == (400, True), message
    assert tes.refusal() == (400, "a task needs from 1 to 64 executors")
    assert "not the name of an image" in tes.refusal(shell("--privileged", "true"))[1]
    assert tes.fetch("POST", f"{BASE}/tasks", b"{")[0] == 400
    assert tes.ids() == []

    task = tes.get(tes.create(NOWHERE, resources=odd))
    assert task["resources"] == {"backend_parameters": {"Time": "2h"}}
    assert "'VmSize' is not supported" in task["logs"][0]["system_logs"][0]
    assert idle.show(task["id"])["request"]["time_s"] == 7200
    large = [{"path": "/large", "content": "é" * (1 << 19)}]
    assert tes.get(tes.create(NOWHERE, inputs=large))["inputs"] == large


def test_a_token_is_good_for_tes_alone_and_until_it_is_withdrawn(fresh_grid):
    site = fresh_grid.up(site=PORTAL).site
    maria, info = fresh_grid.user("maria"), f"{BASE}/service-info"
    own, partner = Tes(site, token=maria.out("invite", "tes").strip()), Tes(site, "partner")
    for route in site.api("GET", "/v1/routes")[1]:
        if not {"tes", "browser"} & set(route["roles"]):
            assert own.fetch(route["method"], route["path"].format(id=1, name=1))[0] == 403
    join = {"secret": own.token, "public_key": ""}
    assert fresh_grid.api(None, "POST", "/v1/join", join)[0] == 403
    assert Tes(site, token="sheaf-tes-guess").fetch("GET", info)[0] == 401
    for words in (("tes", "other"), ("node",)):
        assert maria.refusal("invite", *words) == "only an administrator may do this"

    [mine], (_, theirs) = maria.json("tokens"), site.json("tokens")
    maria.run("tokens", "withdraw", theirs["id"], status=1)
    assert own.fetch("GET", info)[0] == partner.fetch("GET", info)[0] == 200
    maria.run("tokens", "withdraw", mine["id"])
    assert own.fetch("GET", info) == (401, "the token has been withdrawn")
    site.run("users", "disable", "partner")
    assert partner.fetch("GET", info)[0] == 401
    later = Tes(site, token=maria.out("invite", "tes").strip())
    site.run("users", "revoke", "maria")
    assert later.fetch("GET", info)[0] == 401


@pytest.mark.skipif(not SPEC.exists(), reason="needs the published OpenAPI description of TES")
def test_every_operation_of_the_published_description_answers_as_described(idle):
    tes = Tes(idle)
    info = tes.call("GET", "/service-info")
    assert info["type"] == {"group": "org.ga4gh", "artifact": "tes", "version": "1.1.0"}
    assert info.keys() >= {"id", "name", "organization", "version"}
    tes.cancel(task := tes.create(NOWHERE))
    for view in ("MINIMAL", "BASIC", "FULL"):
        assert tes.call("GET", "/tasks", view=view)["tasks"] == [tes.get(task, view)]
    paths = description()["paths"]
    assert tes.checked == {(method, path) for path in paths for method in paths[path]}


def test_py_tes_works(fresh, registry):
    tes = Tes(serving(fresh))
    client = Path(__file__).parent / "clients/on_tes.py"
    command = [
        conda_tool("python"),
        client,
        f"{tes.url}/ga4gh/tes",
        tes.token,
        registry.push("one"),
    ]
    said = subprocess.check_output(command, env={}, text=True, timeout=PATIENCE)
    assert said == "COMPLETE\nEXECUTOR_ERROR\nCANCELED\nhello\n3\n"


@pytest.mark.parametrize("in_place", [False, True])
def test_links_lead_where_they_would_in_the_container(fresh, registry, web, in_place):
    tes = Tes(serving(fresh))
    text = """ln -s /in/a /out/far; ln -s ../in /out/folder; ln -s /in/a /tmp/file
        ln -s /etc/passwd /out/foreign; ln -s . /out/round; ln -s self /out/self"""
    inputs = [{"path": "/in/a", "content": "a"}]
    inputs += [{"path": "/here", "url": str(fresh.work / fresh.write("here", ""))}] * in_place
    outputs = [
        {"path": "/out", "url": web.url("/out"), "type": "DIRECTORY"},
        {"path": "/tmp/file", "url": web.url("/file")},
    ]
    task = tes.create(shell(registry.push("one"), text), inputs=inputs, outputs=outputs)
    whole = tes.finish(task)
    assert whole["state"] == "COMPLETE", whole
    assert web.files == {"/out/far": b"a", "/out/folder/a": b"a", "/file": b"a"}
    assert "'/out/foreign' is left out" in whole["logs"][0]["system_logs"][0]


@pytest.mark.parametrize(("code", "state"), [(0, "SYSTEM_ERROR"), (3, "EXECUTOR_ERROR")])
def test_a_task_that_fails_delivers_what_it_has_made(fresh, registry, web, code, state):
    tes = Tes(serving(fresh))
    outputs = [{"path": it, "url": web.url(it)} for it in ("/never", "/empty", "/out/rc")]
    text = f": > /empty; echo {code} > /out/rc; exit {code}"
    whole = tes.finish(tes.create(shell(registry.push("one"), text), outputs=outputs))
    assert whole["state"] == state
    assert web.files == {"/empty": b"", "/out/rc": b"%d\n" % code}
    cause = "exited with code 3" if code else "the task did not make '/never'"
    assert whole["logs"][0]["system_logs"] == [cause]


def test_an_executors_streams_may_be_named_as_devices(fresh, registry):
    tes = Tes(serving(fresh))
    text = "echo lost; echo first >&2; echo two > /dev/stderr; echo three >&2"
    task = tes.create(shell(registry.push("one"), text, stdout="/dev/null", stderr="/dev/stderr"))
    [log] = tes.finish(task)["logs"][0]["logs"]
    assert (log.get("stdout"), log["stderr"]) == (None, "first\ntwo\nthree\n")


def test_wildcards_in_the_root_are_refused(idle):
    output = {"path": "/*.txt", "path_prefix": "/", "url": "http://127.0.0.1:1/"}
    status, words = Tes(idle).refusal(NOWHERE, outputs=[output])
    assert (status, "a folder other than /" in words) == (400, True)


def test_a_user_has_a_limited_number_of_tokens(idle):
    user = idle.as_user("daemon")
    for _ in range(100):
        last = Tes(user)
    assert "can have 100 TES tokens" in user.run("invite", "tes", status=1).stderr
    user.run("tokens", "withdraw", str(max(it["id"] for it in user.json("tokens"))))
    assert Tes(user).ids() == []
    assert last.fetch("GET", f"{BASE}/tasks")[0] == 401
