"""Real Celery workers, against the broker named by AMQP_URL."""

import os
import tempfile
import time
import unittest

from celery.exceptions import MaxRetriesExceededError

import tasks
from tasks import app
from workers import PATIENCE_SECONDS, kill, outcome, start_worker, wait_until

MAIN_WORKER = "main@localhost"


class WorkerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        start_worker(MAIN_WORKER, tasks.ORDINARY, cls.addClassCleanup)
        outcome(tasks.clock.delay())

    def test_every_task_has_its_own_result(self):
        results = [tasks.add.delay(number, 1) for number in range(200)]
        self.assertEqual([outcome(result) for result in results], list(range(1, 201)))

    def test_arguments_and_results_span_frames(self):
        half = "x" * 500_000
        self.assertEqual(outcome(tasks.add.delay(half, half)), half + half)

    def test_failure_reaches_the_caller(self):
        with self.assertRaisesRegex(ValueError, "on purpose"):
            outcome(tasks.fail.delay("on purpose"))

    def test_chain_passes_results_along(self):
        self.assertEqual(outcome((tasks.add.s(1, 2) | tasks.add.s(3) | tasks.add.s(4)).delay()), 10)

    def test_retries_end_in_success_or_at_their_limit(self):
        self.assertEqual(outcome(tasks.succeed_on_retry.delay(3)), 3)
        with self.assertRaises(MaxRetriesExceededError):
            outcome(tasks.succeed_on_retry.delay(4))

    def test_countdown_holds_a_task_back(self):
        start = time.time()
        self.assertGreaterEqual(outcome(tasks.clock.apply_async(countdown=0.5)), start + 0.5)

    def test_remote_control_is_answered(self):
        def ping():
            return app.control.ping([MAIN_WORKER], timeout=1)

        wait_until(lambda: ping() == [{MAIN_WORKER: {"ok": "pong"}}])

    def test_events_reach_a_monitor(self):
        seen = []
        with app.connection_for_read() as connection:
            monitor = app.events.Receiver(connection, handlers={"task-succeeded": seen.append})
            with monitor.consumer_context(wakeup=False) as (listener, _, _):
                result = tasks.add.delay(20, 22)
                while not any(event["uuid"] == result.id for event in seen):
                    listener.drain_events(timeout=PATIENCE_SECONDS)
        self.assertEqual([event["result"] for event in seen if event["uuid"] == result.id], ["42"])

    def test_backlog_runs_by_priority(self):
        results = {rank: tasks.clock.apply_async(queue=tasks.RANKED.name, priority=rank) for rank in (1, 9, 0, 5)}
        start_worker("ranked@localhost", tasks.RANKED, self.addCleanup)
        self.assertEqual(sorted(results, key=lambda rank: outcome(results[rank])), [9, 5, 1, 0])

    def test_task_of_a_killed_worker_goes_to_the_next(self):
        marker = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "started")
        doomed = start_worker("doomed@localhost", tasks.FRAGILE, self.addCleanup)
        result = tasks.hang_the_first_time.apply_async([marker], queue=tasks.FRAGILE.name)
        wait_until(lambda: os.path.exists(marker))
        kill(doomed)
        start_worker("heir@localhost", tasks.FRAGILE, self.addCleanup)
        self.assertIs(outcome(result), True)
