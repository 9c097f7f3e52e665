// Package tally is what the broker counts and times. A tally belongs to one goroutine, which adds
// to it with no atomic and no lock, and hands out copies.
package tally

import (
	"leveret.example/leveret/shard/message"
)

// Event is something that happens to a message.
type Event uint8

// The events. Each way of delivering is followed by its form without acks.
const (
	Published Event = iota
	Confirmed
	Returned // it reached no queue, and went back to its publisher
	Dropped  // it reached no queue
	Delivered
	DeliveredNoAck
	Got
	GotNoAck
	GotNothing
	Redelivered
	Acked
	events
)

// Counts is how often each event has happened.
type Counts [events]uint64

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	for event, count := range other {
		c[event] += count
	}
}

// AddDelivery counts a run that has been Delivered or Got.
func (c *Counts) AddDelivery(how Event, noAck bool, run *message.Run) {
	if noAck {
		how++
	}
	c[how] += uint64(run.Count)
	if run.Redelivered {
		c[Redelivered] += uint64(run.Count)
	}
}

// Sum returns the total of some events.
func (c *Counts) Sum(of ...Event) (sum uint64) {
	for _, event := range of {
		sum += c[event]
	}
	return sum
}

// Deliveries are all the ways in which a message goes to a client.
var Deliveries = []Event{Delivered, DeliveredNoAck, Got, GotNoAck}
