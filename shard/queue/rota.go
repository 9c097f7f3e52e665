package queue

// rota is the consumers that may have credit, in the order of their turns. One that is found to
// have none drops out until it gets more, so blocked consumers cost a dispatch nothing.
type rota struct {
	first, last *consumer
	length      int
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
