"""The tutorial patterns with pika, against the broker named by AMQP_URL."""

import os
import time
import unittest
import uuid

import pika

PATIENCE_SECONDS = 20
TASKS = [str(number) for number in range(1, 51)]


class TutorialTest(unittest.TestCase):
    def setUp(self):
        self.connections = []
        self.producer = self.connect()

    def connect(self):
        connection = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"]))
        self.addCleanup(connection.close)
        self.connections.append(connection)
        return connection.channel()

    def declare_queue(self):
        name = f"pika-{uuid.uuid4()}"
        self.producer.queue_declare(name, durable=True)
        self.addCleanup(self.producer.queue_delete, name)
        return name

    def declare_exchange(self, kind):
        name = f"pika-{uuid.uuid4()}"
        self.producer.exchange_declare(name, kind)
        self.addCleanup(self.producer.exchange_delete, name)
        return name

    def consume(self, channel, queue, acknowledge=True):
        """Returns a list that gains each body as it is delivered."""
        bodies = []

        def on_message(_channel, method, _properties, body):
            bodies.append(body.decode())
            if acknowledge:
                channel.basic_ack(method.delivery_tag)

        channel.basic_consume(queue, on_message)
        return bodies

    def subscribe(self, exchange, keys=("",), arguments=None):
        channel = self.connect()
        queue = channel.queue_declare("", exclusive=True).method.queue
        for key in keys:
            channel.queue_bind(queue, exchange, key, arguments)
        return self.consume(channel, queue)

    def assert_receives(self, received, expected):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(received) < len(expected) and time.monotonic() < deadline:
            for connection in self.connections:
                connection.process_data_events(time_limit=0.001)
        self.assertEqual(received, expected)

    def publish_tasks(self, queue):
        for task in TASKS:
            self.producer.basic_publish("", queue, task, pika.BasicProperties(delivery_mode=2))

    def test_simple_queue(self):
        queue = self.declare_queue()
        self.producer.basic_publish("", queue, "hello")
        self.assert_receives(self.consume(self.connect(), queue), ["hello"])

    def test_work_queue_shares_evenly(self):
        queue = self.declare_queue()
        first, second = self.consume(self.connect(), queue), self.consume(self.connect(), queue)
        self.publish_tasks(queue)
        self.assert_receives(first, TASKS[0::2])
        self.assert_receives(second, TASKS[1::2])

    def test_work_queue_favours_the_faster_worker(self):
        queue = self.declare_queue()
        slow_channel, fast_channel = self.connect(), self.connect()
        slow_channel.basic_qos(prefetch_count=1)
        fast_channel.basic_qos(prefetch_count=1)
        # The slow worker is still on its first task when the fast one has done all the others.
        slow = self.consume(slow_channel, queue, acknowledge=False)
        fast = self.consume(fast_channel, queue)
        self.publish_tasks(queue)
        self.assert_receives(fast, TASKS[1:])
        self.assert_receives(slow, TASKS[:1])

    def test_publish_subscribe(self):
        logs = self.declare_exchange("fanout")
        subscribers = [self.subscribe(logs), self.subscribe(logs)]
        for line in ["started", "stopped"]:
            self.producer.basic_publish(logs, "", line)
        for received in subscribers:
            self.assert_receives(received, ["started", "stopped"])

    # In the next three the last message reaches every subscriber, which proves that no other did.

    def test_routing(self):
        logs = self.declare_exchange("direct")
        pager, console = self.subscribe(logs, ["error"]), self.subscribe(logs, ["info", "error"])
        for severity in ["debug", "info", "error"]:
            self.producer.basic_publish(logs, severity, severity)
        self.assert_receives(pager, ["error"])
        self.assert_receives(console, ["info", "error"])

    def test_topics(self):
        events = self.declare_exchange("topic")
        orders, failures = self.subscribe(events, ["order.#"]), self.subscribe(events, ["*.failed"])
        for key in ["order", "order.eu.failed", "login.failed", "login.ok", "order.failed"]:
            self.producer.basic_publish(events, key, key)
        self.assert_receives(orders, ["order", "order.eu.failed", "order.failed"])
        self.assert_receives(failures, ["login.failed", "order.failed"])

    def test_headers(self):
        documents = self.declare_exchange("headers")
        wanted = {"format": "pdf", "year": 2020}
        both = self.subscribe(documents, arguments={"x-match": "all", **wanted})
        either = self.subscribe(documents, arguments={"x-match": "any", **wanted})
        for file_format, year in [("zip", 1999), ("pdf", 1999), ("pdf", 2020)]:
            properties = pika.BasicProperties(headers={"format": file_format, "year": year})
            self.producer.basic_publish(documents, "", f"{file_format} {year}", properties)
        self.assert_receives(both, ["pdf 2020"])
        self.assert_receives(either, ["pdf 1999", "pdf 2020"])

    def test_rpc(self):
        requests = self.declare_queue()
        server, caller = self.connect(), self.connect()
        replies = []

        def on_request(_channel, method, properties, body):
            reply = pika.BasicProperties(correlation_id=properties.correlation_id)
            server.basic_publish("", properties.reply_to, str(int(body) ** 2), reply)
            server.basic_ack(method.delivery_tag)

        def on_reply(_channel, _method, properties, body):
            replies.append((properties.correlation_id, int(body)))

        server.basic_qos(prefetch_count=1)
        server.basic_consume(requests, on_request)
        reply_queue = caller.queue_declare("", exclusive=True).method.queue
        caller.basic_consume(reply_queue, on_reply, auto_ack=True)
        for number in [1, 2, 3]:
            request = pika.BasicProperties(reply_to=reply_queue, correlation_id=f"call {number}")
            caller.basic_publish("", requests, str(number), request)
        self.assert_receives(replies, [("call 1", 1), ("call 2", 4), ("call 3", 9)])
