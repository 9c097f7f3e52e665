"""A worker holds countdowns unacknowledged, and raises its prefetch for each while it consumes.

It asks for a global prefetch, which can change, only of a broker whose product is "RabbitMQ".
Of any other it expects that a basic.qos without the global flag reaches running consumers.
"""

import unittest

import tasks
from workers import outcome, start_worker


class PrefetchTest(unittest.TestCase):
    def test_countdowns_beyond_the_prefetch_do_not_block_the_worker(self):
        start_worker("waiting@localhost", tasks.ORDINARY, self.addCleanup)
        for _ in range(3 * tasks.PREFETCH):
            tasks.clock.apply_async(countdown=600)
        self.assertEqual(outcome(tasks.add.delay(1, 1)), 2)
