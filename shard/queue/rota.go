package queue

import (
	"cmp"
	"slices"
)

// rota is the consumers of one priority that may have credit, in the order of their turns. One that is found to
// have none drops out until it gets more, so blocked consumers cost a dispatch nothing.
type rota struct {
	first, last *consumer
	length      int
	priority    int64
	members     int // with credit or not
}

// joinRota returns the rota of a priority, making it if need be.
func (d *dispatcher) joinRota(priority int64) *rota {
	i, found := slices.BinarySearchFunc(d.rotas, priority, func(r *rota, p int64) int { return cmp.Compare(p, r.priority) })
	if !found {
		d.rotas = slices.Insert(d.rotas, i, &rota{priority: priority})
	}
	d.rotas[i].members++
	return d.rotas[i]
}

func (d *dispatcher) leaveRota(r *rota) {
	if r.members--; r.members == 0 {
		d.rotas = slices.DeleteFunc(d.rotas, func(other *rota) bool { return other == r })
	} else if r.length > 2*r.members || len(d.standby) > 0 {
		r.dropSpent()
	}
}

func (r *rota) push(c *consumer) {
	if c.listed {
		return
	}
	if r.last == nil {
		r.first = c
	} else {
		r.last.next = c
	}
	r.last, c.listed = c, true
	r.length++
}

func (r *rota) pop() *consumer {
	c := r.first
	if r.first = c.next; r.first == nil {
		r.last = nil
	}
	c.next, c.listed = nil, false
	r.length--
	return c
}

// dropSpent drops those without room now, so that cancelled consumers do not pile up on an idle queue.
func (r *rota) dropSpent() {
	for range r.length {
		if c := r.pop(); c.room() > 0 {
			r.push(c)
		}
	}
}
