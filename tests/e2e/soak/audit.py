"""Weighs what was submitted, what the sites record and what the jobs have said. Does no I/O."""

MOST_LOSSES = 5


def audit(orders, jobs, runs):
    """Gives a line for each broken promise. `jobs` is by name, and `runs` by name and index."""
    accounted = set()
    for order in orders:
        made = jobs.get(order.name, [])
        ids = [job.id for job in made]
        if len(ids) > 1:
            yield f"{order.name}: one submission has made the jobs {ids}"
        if order.id and order.id not in ids:
            yield f"{order.name}: the acknowledged job {order.id} is lost"
        for job in made[:1]:
            for index in order.indices():
                accounted.add((order.name, index))
                its_runs = runs.get((order.name, index), [])
                for breach in breaches(order, job.tasks[index], its_runs):
                    yield f"{order.name} {index} ({job.id}): {breach}; its runs: {its_runs}"
    for name, index in runs.keys() - accounted:
        yield f"{name} {index}: it has run, and no site has a record of it"


def breaches(order, task, runs):
    yield from of_starts(order, task.story, runs)
    if task.story["state"] == "completed" or task.story["reason"] == "exit_code":
        yield from of_result(task, runs)
    elif task.story["reason"] != "lost":
        yield f"it is {task.story['state']}: {task.story['reason']}, {task.story['message']}"
    elif order.requeue and task.story["attempts"] < MOST_LOSSES:
        yield "it was given up although it may run again"
    if task.completions != (task.story["state"] == "completed"):
        yield f"the accounts have {task.completions} completions of it"


def of_starts(order, story, runs):
    numbers = [run.attempt for run in runs]
    if not order.requeue and len(runs) > 1:
        yield "it has started twice in spite of --no-requeue"
    if len(set(numbers)) < len(numbers) or max(numbers, default=0) > story["attempts"]:
        yield f"it has started more often than its {story['attempts']} attempts"


def of_result(task, runs):
    accepted = [it for it in task.story["attempt_list"] if it["reason"] in (None, "exit_code")]
    if len(accepted) != 1:
        yield f"{len(accepted)} of its results were accepted"
        return
    [attempt] = accepted
    run = next((it for it in runs if it.attempt == attempt["number"]), None)
    if not run or run.exit_code != task.story["exit_code"] or [run.node] != attempt["nodes"]:
        yield f"attempt {attempt['number']} did not end as its record says"
    elif task.story["state"] == "completed" and task.result != run.mark:
        yield f"its result {task.result} is not that of attempt {attempt['number']}"
