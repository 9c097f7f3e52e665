// The tutorial patterns with amqplib, against the broker named by AMQP_URL.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { afterEach, beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import amqp from 'amqplib';

const patienceMilliseconds = 20_000;
const tasks = Array.from({ length: 50 }, (_, index) => String(index + 1));

assert.ok(process.env.AMQP_URL, 'AMQP_URL must name the broker');

const cleanups = [];
let producer;

beforeEach(async () => {
  producer = await connect();
});

afterEach(async () => {
  while (cleanups.length > 0) await cleanups.pop()();
});

async function connect() {
  const connection = await amqp.connect(process.env.AMQP_URL);
  cleanups.push(() => connection.close());
  return connection.createChannel();
}

async function declareQueue() {
  const { queue } = await producer.assertQueue(`amqplib-${randomUUID()}`);
  cleanups.push(() => producer.deleteQueue(queue));
  return queue;
}

async function declareExchange(type) {
  const { exchange } = await producer.assertExchange(`amqplib-${randomUUID()}`, type, { durable: false });
  cleanups.push(() => producer.deleteExchange(exchange));
  return exchange;
}

// amqplib passes null when the broker cancels a consumer, as deleting its queue does.
function onMessage(channel, queue, handle, options) {
  return channel.consume(queue, (message) => message && handle(message), options);
}

// Returns an array that gains each body as it is delivered.
async function consume(channel, queue, { acknowledge = true } = {}) {
  const bodies = [];
  await onMessage(channel, queue, (message) => {
    bodies.push(message.content.toString());
    if (acknowledge) channel.ack(message);
  });
  return bodies;
}

async function subscribe(exchange, keys = [''], bindingArguments = {}) {
  const channel = await connect();
  const { queue } = await channel.assertQueue('', { exclusive: true });
  for (const key of keys) await channel.bindQueue(queue, exchange, key, bindingArguments);
  return consume(channel, queue);
}

async function assertReceives(received, expected) {
  const deadline = Date.now() + patienceMilliseconds;
  while (received.length < expected.length && Date.now() < deadline) await sleep(2);
  assert.deepEqual(received, expected);
}

function publishTasks(queue) {
  for (const task of tasks) producer.sendToQueue(queue, Buffer.from(task), { persistent: true });
}

test('simple queue', async () => {
  const queue = await declareQueue();
  producer.sendToQueue(queue, Buffer.from('hello'));
  await assertReceives(await consume(await connect(), queue), ['hello']);
});

test('work queue shares evenly', async () => {
  const queue = await declareQueue();
  const first = await consume(await connect(), queue);
  const second = await consume(await connect(), queue);
  publishTasks(queue);
  await assertReceives(first, tasks.filter((_, index) => index % 2 === 0));
  await assertReceives(second, tasks.filter((_, index) => index % 2 === 1));
});

test('work queue favours the faster worker', async () => {
  const queue = await declareQueue();
  const [slowChannel, fastChannel] = [await connect(), await connect()];
  await slowChannel.prefetch(1);
  await fastChannel.prefetch(1);
  // The slow worker is still on its first task when the fast one has done all the others.
  const slow = await consume(slowChannel, queue, { acknowledge: false });
  const fast = await consume(fastChannel, queue);
  publishTasks(queue);
  await assertReceives(fast, tasks.slice(1));
  await assertReceives(slow, tasks.slice(0, 1));
});

test('publish/subscribe', async () => {
  const logs = await declareExchange('fanout');
  const subscribers = [await subscribe(logs), await subscribe(logs)];
  for (const line of ['started', 'stopped']) producer.publish(logs, '', Buffer.from(line));
  for (const received of subscribers) await assertReceives(received, ['started', 'stopped']);
});

// In the next three the last message reaches every subscriber, which proves that no other did.

test('routing', async () => {
  const logs = await declareExchange('direct');
  const pager = await subscribe(logs, ['error']);
  const terminal = await subscribe(logs, ['info', 'error']);
  for (const severity of ['debug', 'info', 'error']) producer.publish(logs, severity, Buffer.from(severity));
  await assertReceives(pager, ['error']);
  await assertReceives(terminal, ['info', 'error']);
});

test('topics', async () => {
  const events = await declareExchange('topic');
  const orders = await subscribe(events, ['order.#']);
  const failures = await subscribe(events, ['*.failed']);
  for (const key of ['order', 'order.eu.failed', 'login.failed', 'login.ok', 'order.failed']) {
    producer.publish(events, key, Buffer.from(key));
  }
  await assertReceives(orders, ['order', 'order.eu.failed', 'order.failed']);
  await assertReceives(failures, ['login.failed', 'order.failed']);
});

test('headers', async () => {
  const documents = await declareExchange('headers');
  const wanted = { format: 'pdf', year: 2020 };
  const both = await subscribe(documents, [''], { 'x-match': 'all', ...wanted });
  const either = await subscribe(documents, [''], { 'x-match': 'any', ...wanted });
  for (const [format, year] of [['zip', 1999], ['pdf', 1999], ['pdf', 2020]]) {
    producer.publish(documents, '', Buffer.from(`${format} ${year}`), { headers: { format, year } });
  }
  await assertReceives(both, ['pdf 2020']);
  await assertReceives(either, ['pdf 1999', 'pdf 2020']);
});

test('RPC', async () => {
  const requests = await declareQueue();
  const [server, caller] = [await connect(), await connect()];
  await server.prefetch(1);
  await onMessage(server, requests, (request) => {
    const { replyTo, correlationId } = request.properties;
    server.sendToQueue(replyTo, Buffer.from(String(Number(request.content) ** 2)), { correlationId });
    server.ack(request);
  });

  const replies = [];
  const { queue: replyTo } = await caller.assertQueue('', { exclusive: true });
  const onReply = (reply) => replies.push([reply.properties.correlationId, Number(reply.content)]);
  await onMessage(caller, replyTo, onReply, { noAck: true });
  for (const number of [1, 2, 3]) {
    caller.sendToQueue(requests, Buffer.from(String(number)), { replyTo, correlationId: `call ${number}` });
  }
  await assertReceives(replies, [['call 1', 1], ['call 2', 4], ['call 3', 9]]);
});
