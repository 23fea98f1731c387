"""Runs a task, a failing one and a cancelled one through py-tes, and prints how each has ended."""

import sys

import tes

url, token, image = sys.argv[1:]
client = tes.HTTPClient(url, token=token)
# py-tes prints its own debugging lines.
answers, sys.stdout = sys.stdout, sys.stderr


def create(text):
    executor = tes.Executor(image=image, command=["sh", "-c", text])
    given = tes.Input(path="/in/text", content="hello")
    return client.create_task(tes.Task(name="py", executors=[executor], inputs=[given]))


tasks = [create(text) for text in ("cat /in/text", "exit 3", "sleep 1000")]
client.cancel_task(tasks[-1])
for task in tasks:
    print(client.wait(task, timeout=60).state, file=answers)
print(client.get_task(tasks[0], "FULL").logs[0].logs[0].stdout, file=answers)
print(len(client.list_tasks("BASIC").tasks), file=answers)
