package replica

import "leveret.example/leveret/shard/mail"

// window bounds bytes that all of a shard's groups have on their way. One message may go to thousands
// of queues, and between nodes each has a copy of its own.
type window struct {
	used    int
	line    []*group
	waiting map[*group]bool
	serving *group
}

// admit counts the bytes if there is room, and otherwise puts the group in line.
func (w *window) admit(g *group, size, limit int) bool {
	if w.used < limit && (len(w.line) == 0 || w.serving == g) {
		w.used += size
		return true
	}
	if w.waiting == nil {
		w.waiting = map[*group]bool{}
	}
	if !w.waiting[g] {
		w.waiting[g], w.line = true, append(w.line, g)
	}
	return false
}

// serve gives those in line their turn, while there is room.
func (w *window) serve(limit int, turn func(*group)) {
	for w.used < limit && len(w.line) > 0 {
		w.serving, w.line = w.line[0], w.line[1:]
		delete(w.waiting, w.serving)
		turn(w.serving)
	}
	w.serving = nil
}

func sizeOf(l *mail.Letter) (size int) {
	for i := range l.Runs {
		size += l.Runs[i].Size()
	}
	return size
}
