// Package bench puts load on any AMQP 0-9-1 broker, measures rate and latency, and checks that
// every message arrives once, in order and intact.
//
// [Run] takes a [Config] and returns a [Result]. Its error says that the run could not be
// carried out; what the broker did wrong is in [Result.Fault].
//
// A run opens its connections one after another, each ready before the next is dialled: one for
// declaring, then the consumers, the producers and the churners. With [Config.Backlog] the
// consumers come last, once the backlog is in. Each connection uses channel 1.
package bench
