package replica

import (
	"slices"

	"go.etcd.io/raft/v3"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
)

// proposer is the store as a replicated queue sees it: what the queue tells it becomes entries.
type proposer struct {
	// The next entry.
	appends    []*mail.Letter
	ops        encoder
	sendersDue []mail.NodeID

	next, offered  bounds     // as they will be once that is applied
	proposed, done uint64     // entries
	proposals      []proposal // those in between
	fetches        []*mail.Letter
}

type proposal struct{ appends, size int }

func (t *tenure) store(l *mail.Letter) {
	t.touch()
	switch l.Kind {
	case mail.Append:
		t.appends = append(t.appends, l)
		t.next.raise(l.Runs[len(l.Runs)-1].IDs().End)
	case mail.Fetch:
		t.fetches = append(t.fetches, l)
		t.serveFetches()
	case mail.Forget:
		for _, r := range l.IDs {
			t.forget(r)
		}
		if l.Then == 0 {
			l.Free()
			return
		}
		l.Kind, l.Then = l.Then, 0
		t.emit(l)
	default:
		l.Free()
	}
}

func (t *tenure) add(op uint64, numbers ...uint64) {
	t.ops.numbers(op)
	t.ops.numbers(numbers...)
	t.touch()
}

func (t *tenure) forget(r ids.Range) { t.add(forgetOp, r.First, r.Len()) }

func (p *proposer) gathering() bool { return len(p.appends)+len(p.ops)+len(p.sendersDue) > 0 }

// propose must come between the queue's batches, so that a sender's ticket and its messages share an entry.
func (t *tenure) propose() {
	status := t.member.raft.BasicStatus()
	if !t.gathering() || t.proposed-t.done >= t.host.limits.proposals ||
		status.RaftState != raft.StateLeader || status.GetTerm() != t.term || status.LeadTransferee != raft.None {
		return
	}
	h, size := t.host, 0
	for _, l := range t.appends {
		size += len(l.Runs)*(1+runOverhead) + sizeOf(l)
	}
	if size <= h.limits.smallEntry {
		h.uncommitted.used += size
	} else if !h.uncommitted.admit(t.group, size, h.limits.uncommitted) {
		return
	}
	for _, node := range t.sendersDue {
		t.ops.numbers(senderOp)
		t.ops.sender(node, t.senders[node].sender)
	}
	entry := &h.entry // Raft keeps a copy
	entry.reset()
	for _, l := range t.appends {
		for i := range l.Runs {
			entry.numbers(appendOp)
			entry.run(&l.Runs[i])
		}
		l.Free()
	}
	check(t.member.raft.Propose(append(*entry, t.ops...)))
	t.proposed, t.proposals = t.proposed+1, append(t.proposals, proposal{len(t.appends), size})
	t.appends, t.ops, t.sendersDue = nil, nil, t.sendersDue[:0]
}

// committed follows each entry that this tenure has proposed.
func (t *tenure) committed() {
	for range t.proposals[0].appends {
		t.host.queues.Handle(mail.New(mail.Stored, t.id))
	}
	t.host.uncommitted.used -= t.proposals[0].size
	t.done, t.proposals = t.done+1, slices.Delete(t.proposals, 0, 1)
	t.serveFetches()
	t.member.dismissStrangers()
	if t.member.state.deleted {
		t.removeFromCatalog()
	}
	t.touch()
}

// serveFetches leaves those for messages that are not committed yet.
func (t *tenure) serveFetches() {
	t.fetches = slices.DeleteFunc(t.fetches, func(l *mail.Letter) bool {
		if !t.member.state.next.covers(l.IDs[0].First) {
			return false
		}
		t.member.read(l.IDs[0], func(found *mail.Letter) {
			l.Runs, found.Runs, l.IDs = found.Runs, l.Runs, append(l.IDs[:0], found.IDs...)
			found.Free()
			t.fetched(l)
		})
		return true
	})
}

func (t *tenure) fetched(l *mail.Letter) {
	ended := t.tenure != t
	switch l.Kind, l.Then = l.Then, 0; {
	case l.Kind == mail.Fetched:
		if ended {
			l.Queue = CatalogID // no queue's id, but the shard counts its fetches
		}
		t.host.queues.Handle(l)
	case ended:
		l.Free()
	default:
		t.emit(l)
	}
}

func (t *tenure) discardProposals() {
	for _, l := range t.appends {
		l.Free()
	}
	for _, l := range t.fetches {
		t.fetched(l)
	}
	for _, p := range t.proposals {
		t.host.uncommitted.used -= p.size
	}
	t.proposer = proposer{}
}
