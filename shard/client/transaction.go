package client

import (
	"iter"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

// maxTransactionSize bounds the memory of one connection's uncommitted transactions.
const maxTransactionSize = 256 << 20

// heldPublishSize is about what a heldPublish takes, and heldQueueSize each of its queues.
const (
	heldPublishSize = 64
	heldQueueSize   = 8
)

type heldPublish struct {
	run       message.Run
	queuesEnd int // its queues follow those of the publish before
	mandatory bool
}

type heldSettle struct {
	tags ids.Range
	kind mail.Kind
}

// transaction is what a channel has done since its last commit or rollback.
type transaction struct {
	publishes  []heldPublish
	queues     []*catalog.Queue
	size       int
	settles    []heldSettle
	settled    ids.Set // the tags in settles
	committing bool
}

var errNotTransactional = frame.Errorf(frame.PreconditionFailed, "channel is not transactional")

func (ch *channel) selectTransactions(*frame.TxSelect) error {
	if ch.confirms {
		return frame.Errorf(frame.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.transaction == nil {
		ch.creditExchange()
		ch.transaction = new(transaction)
	}
	return ch.reply(false, frame.TxSelectOK{})
}

func (ch *channel) holdPublish(run *message.Run, queues []*catalog.Queue, mandatory bool) error {
	t, size := ch.transaction, run.Size()+heldPublishSize+heldQueueSize*len(queues)
	if ch.conn.uncommitted+size > maxTransactionSize {
		return frame.Errorf(frame.PreconditionFailed, "a connection's transactions may hold at most %d bytes", maxTransactionSize)
	}
	t.size, ch.conn.uncommitted = t.size+size, ch.conn.uncommitted+size
	t.queues = append(t.queues, queues...)
	t.publishes = append(t.publishes, heldPublish{run.Retained(), len(t.queues), mandatory})
	return nil
}

func (t *transaction) holdSettle(tags ids.Range, kind mail.Kind) {
	t.settled.Add(tags)
	if n := len(t.settles); n > 0 && t.settles[n-1].kind == kind && t.settles[n-1].tags.End == tags.First {
		t.settles[n-1].tags.End = tags.End
	} else {
		t.settles = append(t.settles, heldSettle{tags, kind})
	}
}

// unsettled yields the parts of a range of tags that the transaction has not settled.
func (t *transaction) unsettled(tags ids.Range) iter.Seq[ids.Range] {
	return func(yield func(ids.Range) bool) {
		for !tags.Empty() {
			settled := t.settled.First(tags)
			if settled.First > tags.First && !yield(ids.Range{First: tags.First, End: settled.First}) {
				return
			}
			tags.First = settled.End
		}
	}
}

func (ch *channel) dropPublishes() {
	t := ch.transaction
	ch.conn.uncommitted -= t.size
	for i := range t.publishes {
		t.publishes[i].run.Chunk.Release()
	}
	clear(t.publishes)
	clear(t.queues)
	t.publishes, t.queues, t.size = t.publishes[:0], t.queues[:0], 0
}

func (ch *channel) resetTransaction() {
	t := ch.transaction
	ch.dropPublishes()
	t.settles = t.settles[:0]
	t.settled.Remove(ids.Everything)
}

func (ch *channel) rollback(*frame.TxRollback) error {
	if ch.transaction == nil {
		return errNotTransactional
	}
	ch.resetTransaction()
	return ch.reply(false, frame.TxRollbackOK{})
}

func (ch *channel) commit(*frame.TxCommit) error {
	t := ch.transaction
	if t == nil {
		return errNotTransactional
	}
	first := 0
	for _, p := range t.publishes {
		m := p.run.Front()
		ch.launch(&m, &p.run, t.queues[first:p.queuesEnd], p.mandatory)
		first = p.queuesEnd
	}
	ch.dropPublishes()
	ch.host.postOutbox()
	t.committing = true
	ch.asked++
	ch.continueCommit()
	return nil
}

// continueCommit settles only once the publishes are safe, so a crash cannot lose both a message
// and what was made of it.
func (ch *channel) continueCommit() {
	t := ch.transaction
	if t == nil || !t.committing || len(ch.inAir) > 0 {
		return
	}
	t.committing = false
	if ch.refusedAny {
		ch.abort(frame.Errorf(frame.PreconditionFailed, "partial tx completion"), frame.IDTxCommit)
	} else {
		for _, s := range t.settles {
			ch.gather(s.tags, s.kind)
		}
		ch.resetTransaction()
		ch.send(frame.TxCommitOK{})
	}
	ch.answeredOne()
}
