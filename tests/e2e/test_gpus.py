"""GPUs, declared or discovered through a stand-in for nvidia-smi."""

import pytest
from harness import GATE, pick, until

DEVICES = 'echo "${CUDA_VISIBLE_DEVICES-unset} ${CUDA_DEVICE_ORDER-unset}"'


@pytest.fixture
def driver(fresh):
    """A machine with two cards. Those whose UUIDs are in the file `in-use` are busy."""
    fresh.write("in-use", "")
    fresh.write(
        "bin/nvidia-smi",
        f"""#!/bin/sh
case $1 in
--query-gpu=*) printf '0, GPU-aaaa, NVIDIA A100 80GB PCIe, [N/A]\\n'
    printf '1, GPU-bbbb, Tesla T4, 15360 MiB\\n' ;;
--query-compute-apps=*) cat {fresh.work}/in-use ;;
esac
""",
    )
    (fresh.work / "bin/nvidia-smi").chmod(0o755)
    fresh.env["PATH"] = f"{fresh.work}/bin:{fresh.env['PATH']}"
    return fresh


def test_declared_gpus_are_handed_out_one_job_each(driver):
    site = driver.up("--gpus", "3")
    site.shell(f"{DEVICES}; {GATE}", "--gpus", "2")
    site.shell(f"{DEVICES}; {GATE}", "--gres", "gpu:1")
    third = site.json("submit", "--gpus", "1", "--wrap", DEVICES)
    assert third["message"] == "waiting for 1 GPU; node n1 has none free"
    site.open_gate()
    assert [site.output(job) for job in "12"] == ["0,1 PCI_BUS_ID\n", "2 PCI_BUS_ID\n"]
    assert site.finish("3")["state"] == "completed"


def test_a_job_that_asks_for_none_sees_none(driver):
    site = driver.up("--gpus", "1")
    assert site.output(site.shell(DEVICES, env={"CUDA_VISIBLE_DEVICES": "0"})) == " unset\n"


def test_gpus_are_discovered_and_chosen_by_type(driver):
    site = driver.up(gpus=None)
    assert [gpu["model"] for gpu in site.node()["gpus"]] == ["NVIDIA A100 80GB PCIe", "Tesla T4"]
    assert site.output(site.shell(DEVICES, "--gpus", "t4:1")) == "1 PCI_BUS_ID\n"
    assert site.output(site.shell(DEVICES, "--gres", "gpu:a100_80gb:1")) == "0 PCI_BUS_ID\n"
    message = site.refusal("submit", "--gpus", "h100:1", "--", "true")
    assert "asks for 1 GPU of type 'h100', but node n1 has none" in message


def test_the_agent_offers_only_the_cards_that_it_may_see(driver):
    site = driver.up(gpus=None, env={"CUDA_VISIBLE_DEVICES": "1"})
    assert site.node()["gpus"] == [{"id": "1", "model": "Tesla T4", "memory_mib": 15360}]


def test_a_broken_driver_means_no_gpus(driver):
    driver.write("bin/nvidia-smi", "#!/bin/sh\necho 'Failed to initialize NVML'; exit 9\n")
    assert driver.up(gpus=None).node()["gpus"] == []


def test_a_gpu_that_a_program_started_by_hand_uses_is_not_handed_out(driver):
    site = driver.up(gpus=None)
    site.write("in-use", "GPU-aaaa\n")
    assert site.output(site.shell(DEVICES, "--gpus", "1")) == "1 PCI_BUS_ID\n"
    assert site.show("1")["attempts"] == 1
    assert "programs outside Sheaf are using GPU 0" in site.out("nodes")

    both = site.shell(DEVICES, "--gpus", "2")
    assert pick(site.show(both), "state", "reason") == ("pending", "resources")
    assert site.json("why", both)["details"] == ["programs outside Sheaf are using GPU 0"]
    site.write("in-use", "")
    assert site.output(both) == "0,1 PCI_BUS_ID\n"
    until(lambda: site.node()["busy_gpus"] == [])


def test_a_running_job_keeps_its_gpu_through_a_restart(driver):
    site = driver.up(gpus=None)
    site.running("--gpus", "1")
    site.write("in-use", "GPU-aaaa\n")
    site.crash("site", "agent")
    site.run("up")
    assert site.output(site.shell(DEVICES, "--gpus", "1")) == "1 PCI_BUS_ID\n"
    assert site.node()["busy_gpus"] == []
