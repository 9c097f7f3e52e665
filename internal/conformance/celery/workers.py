"""Starts and ends Celery workers, and deletes what they declared when the run ends."""

import atexit
import os
import signal
import subprocess
import sys
import time

import tasks
from tasks import app

PATIENCE_SECONDS = 30

# Workers have process groups of their own, so a terminated run must live to end them.
signal.signal(signal.SIGTERM, signal.default_int_handler)


def start_worker(name, queue, add_cleanup):
    command = [sys.executable, "-B", "-m", "celery", "--quiet", "--app=tasks", "worker", f"--hostname={name}"]
    command += [f"--queues={queue.name}", "--concurrency=1", "--task-events", "--loglevel=CRITICAL"]
    worker = subprocess.Popen(
        command,
        cwd=os.path.dirname(tasks.__file__),
        env={**os.environ, "PYTHONWARNINGS": "ignore"},
        start_new_session=True,
    )
    add_cleanup(kill, worker)
    atexit.register(kill, worker)  # An interrupted run skips the cleanups.
    return worker


def kill(worker):
    """Ends a worker with its pool, as a crash would."""
    if worker.returncode is None:
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never came true")
        time.sleep(0.02)


def outcome(result):
    return result.get(timeout=PATIENCE_SECONDS)


@atexit.register
def delete_topology():
    with app.connection_for_write() as connection:
        channel = connection.default_channel
        for queue in (*app.conf.task_queues, app.backend.binding):
            channel.queue_delete(queue.name)
        prefix = tasks.PREFIX
        for exchange in (prefix, f"{prefix}.events", f"{prefix}.pidbox", f"reply.{prefix}.pidbox"):
            channel.exchange_delete(exchange)
