package queue

// starved reports whether a consumer has room and there is nothing to send it. Those of negative
// priority do not count: links consume so, and two sites would pass messages back and forth.
func (q *queue) starved() bool {
	for _, r := range q.rotas {
		if q.ready > 0 || r.priority < 0 {
			break
		}
		for r.length > 0 {
			if r.first.room() > 0 {
				return true
			}
			r.pop()
		}
	}
	return false
}
