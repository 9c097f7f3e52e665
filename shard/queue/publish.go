package queue

import (
	"slices"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// publish makes messages ready at once. If they must last, their confirm waits for the store.
func (q *queue) publish(l *mail.Letter) {
	s := q.settings
	for i := range l.Runs {
		// Only a classic queue on one node heeds the delivery mode.
		l.Runs[i].Persistent = s.Durable && (l.Runs[i].Persistent || s.Type != mail.Classic || s.Replicated())
	}
	mustSync := slices.ContainsFunc(l.Runs, func(run message.Run) bool { return run.Persistent })
	if s.Type == mail.Delay && q.ready == 0 {
		q.wheelTime = q.host.now
	}

	added := false
	for _, run := range l.Runs {
		if s.Overflow == mail.DropHead {
			q.sort(run, mustSync)
			added = true
		} else if q.admit(run, l, mustSync) {
			added = true
		}
	}
	q.commit()
	if l.Channel.Session != 0 {
		q.host.outside.Taken(l)
	}
	q.countPublish(l)
	q.noteEntered(l)
	if mustSync && added {
		q.afterSync(l)
	} else {
		q.holdConfirm(l)
	}
}

// sort adds a run's messages to their lanes.
func (q *queue) sort(run message.Run, mustSync bool) {
	if q.settings.Type == mail.Classic && q.settings.MaxPriority == 0 {
		q.lane(0).add(run, mustSync)
		return
	}
	var number uint8
	var alike message.Run
	for id, m := range run.All() {
		next := q.laneFor(&m)
		if next != number && id > run.First {
			alike, run = run.Cut(id-run.First, wholeRun)
			q.lane(number).add(alike, mustSync)
		}
		number = next
	}
	q.lane(number).add(run, mustSync)
}

func (q *queue) commit() {
	for _, n := range q.lanes {
		n.commit()
	}
}

func (q *queue) laneFor(m *message.Message) uint8 {
	if q.settings.Type == mail.Delay {
		return wheelSlot(m.Time, q.wheelTime)
	}
	var priority uint8
	if field := m.Properties.Get(frame.Priority); field != nil {
		priority = field[0]
	}
	switch {
	case q.settings.Type == mail.Classic:
		return min(priority, q.settings.MaxPriority)
	case priority > highestNormalPriority:
		return urgentLane
	}
	return normalLane
}
