"""A power cut can leave a keeper's journal empty, since it is not synced while a job runs."""

from harness import is_alive, kill, until


def test_a_keeper_without_its_journal_is_cleared_away(contained):
    site = contained
    job = site.running(text="touch $TMPDIR/litter; echo $TMPDIR > tmp; exec sleep 600")
    tmp = site.root / site.await_text("tmp").strip()
    process = site.pid_of(job)
    site.crash("agent")
    [keeper] = site.keepers()
    kill(keeper)
    [journal] = site.home.glob("agent/keepers/*.journal")
    journal.write_text("")
    site.run("cancel", job)

    site.run("up")
    assert site.finish(job)["state"] == "cancelled"
    until(lambda: not tmp.parent.exists())
    assert not is_alive(process)
