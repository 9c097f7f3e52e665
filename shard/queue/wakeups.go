package queue

import "container/heap"

// wakeups is a heap of the queues that want to be stirred at some time. A queue is stirred at the
// earliest time it has asked for, and then asks again for what it still needs.
type wakeups []*queue

// wakeup is a queue's place in the heap.
type wakeup struct {
	wakeAt    int64 // zero when not in the heap
	heapIndex int
}

func (w wakeups) Len() int           { return len(w) }
func (w wakeups) Less(i, j int) bool { return w[i].wakeAt < w[j].wakeAt }

func (w wakeups) Swap(i, j int) {
	w[i], w[j] = w[j], w[i]
	w[i].heapIndex, w[j].heapIndex = i, j
}

func (w *wakeups) Push(q any) {
	q.(*queue).heapIndex = len(*w)
	*w = append(*w, q.(*queue))
}

func (w *wakeups) Pop() any {
	last := len(*w) - 1
	q := (*w)[last]
	(*w)[last], *w, q.wakeAt = nil, (*w)[:last], 0
	return q
}

func (q *queue) wakeBy(time int64) {
	switch {
	case q.wakeAt == 0:
		q.wakeAt = time
		heap.Push(&q.host.wakeups, q)
	case time < q.wakeAt:
		q.wakeAt = time
		heap.Fix(&q.host.wakeups, q.heapIndex)
	}
}

func (q *queue) cancelWakeup() {
	if q.wakeAt != 0 {
		heap.Remove(&q.host.wakeups, q.heapIndex)
	}
}

// SetTime gives the queues the time, in Unix milliseconds, and stirs those that were waiting for it.
func (h *Host) SetTime(now int64) {
	h.now = now
	for len(h.wakeups) > 0 && h.wakeups[0].wakeAt <= now {
		heap.Pop(&h.wakeups).(*queue).stir()
	}
}

// NextWakeup returns when SetTime is next needed, or zero for never.
func (h *Host) NextWakeup() int64 {
	if len(h.wakeups) == 0 {
		return 0
	}
	return h.wakeups[0].wakeAt
}
