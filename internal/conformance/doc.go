// Package conformance holds black-box tests whose expectations come from RabbitMQ 4.2.5.
//
// AMQP_URL names the broker under test. When it is unset, the suite starts Leveret
// in-process with LEVERET_SHARDS shards (default 4). With LEVERET_CLUSTER set it starts
// three nodes, and deals connections out to them in turn.
//
// Where Leveret differs on purpose, a test either accepts both answers or runs only when
// the server's product property is "Leveret".
package conformance
