package shard

import (
	"context"
	"slices"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// redrivePage is the most messages that a redrive locates at once.
const redrivePage = 16 << 10

// Browse shows up to count of a queue's ready messages from a position on, and changes nothing.
// A message is valid only during the call to visit, which returns false to stop. One that a
// consumer takes meanwhile may be left out. Any goroutine but a shard's may call it.
func (g *Group) Browse(
	ctx context.Context, q *catalog.Queue, offset, count uint64, visit func(m *message.Message, redelivered bool) bool,
) (ready uint64, err error) {
	return g.peekAll(ctx, q, offset, count, func(peeked *mail.Letter) (bool, error) {
		defer peeked.Free()
		for _, run := range peeked.Runs {
			for id, m := range run.All() {
				if !visit(&m, id < peeked.Count) {
					return false, nil
				}
			}
		}
		return true, nil
	})
}

// Redrive sends the dead letters among a queue's first count ready messages back to where they died.
// It looks at no more than were ready when it began, so it ends even if they die again at once.
func (g *Group) Redrive(ctx context.Context, q *catalog.Queue, count uint64) (moved, skipped uint64, err error) {
	for left := count; left > 0 && err == nil; {
		page, passed := min(left, redrivePage), skipped
		var ready uint64
		ready, err = g.peekAll(ctx, q, passed, page, func(peeked *mail.Letter) (bool, error) {
			peeked.Kind, peeked.Queue, peeked.Count, peeked.IDs = mail.Redrive, q.ID, 0, peeked.IDs[:0]
			answer, err := g.ask(ctx, q, peeked)
			if err != nil {
				return false, err
			}
			defer answer.Free()
			moved += answer.Count
			for _, r := range answer.IDs {
				skipped += r.Len()
			}
			return true, nil
		})
		left = min(left, ready-min(ready, passed))
		left -= min(left, page)
	}
	return moved, skipped, err
}

// peekAll hands take the messages at some positions, a letter at a time, while it wants more.
func (g *Group) peekAll(
	ctx context.Context, q *catalog.Queue, offset, count uint64, take func(*mail.Letter) (more bool, err error),
) (ready uint64, err error) {
	located, err := g.askAbout(ctx, q, mail.Locate, ids.Range{First: offset, End: offset + count})
	if err != nil {
		return 0, err
	}
	defer located.Free()
	for _, want := range located.IDs {
		for !want.Empty() {
			peeked, err := g.askAbout(ctx, q, mail.Peek, want)
			if err != nil {
				return 0, err
			}
			want.First = trim(peeked, want)
			if more, err := take(peeked); !more {
				return located.Count, err
			}
		}
	}
	return located.Count, nil
}

// trim cuts a Peek's answer down to what was wanted, since the store reads whole blocks.
// It returns the id to go on from.
func trim(peeked *mail.Letter, want ids.Range) (next uint64) {
	next = want.First + 1 // with nothing read, that one has gone
	for i := range peeked.Runs {
		run := &peeked.Runs[i]
		if shared := run.IDs().Intersect(want); shared.Empty() {
			run.Chunk.Release()
			run.Chunk = nil
		} else {
			*run, next = run.Slice(shared), shared.End
		}
	}
	peeked.Runs = slices.DeleteFunc(peeked.Runs, func(run message.Run) bool { return run.Chunk == nil })
	return next
}

func (g *Group) askAbout(ctx context.Context, q *catalog.Queue, kind mail.Kind, about ids.Range) (*mail.Letter, error) {
	l := mail.New(kind, q.ID)
	l.IDs = append(l.IDs, about)
	return g.ask(ctx, q, l)
}

// ask waits for a queue's answer, which the caller then owns.
func (g *Group) ask(ctx context.Context, q *catalog.Queue, l *mail.Letter) (*mail.Letter, error) {
	s, answers := g.shards[q.Shard], make(chan *mail.Letter, 1)
	s.loop.Do(func() { s.clients.Ask(l, func(answer *mail.Letter) { answers <- answer }) })
	select {
	case answer := <-answers:
		switch answer.Outcome {
		case mail.NoQueue:
			answer.Free()
			return nil, catalog.Missing(catalog.KindQueue, q.Name, q.VHost)
		case mail.Unavailable:
			answer.Free()
			return nil, catalog.Unavailable(q)
		}
		return answer, nil
	case <-ctx.Done():
		go func() { (<-answers).Free() }()
		return nil, ctx.Err()
	}
}
