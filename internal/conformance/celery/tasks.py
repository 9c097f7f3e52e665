"""The Celery application that the tests and their workers share."""

import os
import pathlib
import time
import uuid

from celery import Celery
from kombu import Exchange, Queue

# Workers inherit the variable, so one run's names never meet another's.
PREFIX = os.environ.setdefault("CELERY_TEST_PREFIX", f"celery-{uuid.uuid4().hex[:12]}")
EXCHANGE = Exchange(PREFIX)
ORDINARY = Queue(f"{PREFIX}.ordinary", EXCHANGE, "ordinary")
RANKED = Queue(f"{PREFIX}.ranked", EXCHANGE, "ranked", max_priority=9)
FRAGILE = Queue(f"{PREFIX}.fragile", EXCHANGE, "fragile")
PREFETCH = 4

app = Celery("tasks", broker=os.environ["AMQP_URL"], backend="rpc://")
app.conf.update(
    broker_transport_options={"confirm_publish": True},
    control_exchange=PREFIX,
    event_exchange=f"{PREFIX}.events",
    event_queue_prefix=f"{PREFIX}.events",
    task_default_queue=ORDINARY.name,
    task_queues=[ORDINARY, RANKED, FRAGILE],
    worker_prefetch_multiplier=PREFETCH,
)


@app.task
def add(left, right):
    return left + right


@app.task
def clock():
    return time.time()


@app.task
def fail(reason):
    raise ValueError(reason)


@app.task(bind=True, max_retries=3)
def succeed_on_retry(self, wanted):
    if self.request.retries < wanted:
        raise self.retry(countdown=0.05)
    return self.request.retries


@app.task(bind=True, acks_late=True)
def hang_the_first_time(self, marker):
    if not os.path.exists(marker):
        pathlib.Path(marker).touch()
        time.sleep(60)
    return self.request.delivery_info["redelivered"]
