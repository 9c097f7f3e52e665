package replica

import (
	"reflect"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"leveret.example/leveret/shard/ids"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/message"
)

func sampleRun() (run message.Run) {
	writer := message.Writer{Pool: new(message.Pool)}
	writer.Write(&message.Message{Key: []byte("key"), Body: []byte("body")}, &run)
	return run
}

func FuzzLetter(f *testing.F) {
	var seed encoder
	seed.letter(&mail.Letter{Kind: mail.Deliver, Window: -5, IDs: []ids.Range{{First: 3, End: 9}}, Runs: []message.Run{sampleRun()}})
	f.Add([]byte(seed))
	writer := message.Writer{Pool: new(message.Pool)}
	recode := func(source []byte) (e encoder) {
		if l := (&decoder{source: source}).letter(1, &writer); l != nil {
			e.letter(l)
			l.Free()
		}
		return e
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		if once := recode(source); once != nil && !reflect.DeepEqual(recode(once), once) {
			t.Fatalf("%x changes each time it is read and written", once)
		}
	})
}

// FuzzEntry checks that whatever entry is applied leaves a state that its snapshot restores.
func FuzzEntry(f *testing.F) {
	seed := encoder{appendOp}
	seed.run(new(sampleRun()))
	seed.numbers(forgetOp, 0, 1, offerOp, 1, deleteOp, senderOp, 1, 2, 3, 4)
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, entry []byte) {
		s := state{members: &raftpb.ConfState{Voters: []uint64{1}}}
		stateOf(&raftpb.Snapshot{Data: entry})
		decodeRecord(1, entry)
		(&decoder{source: entry}).raftMessage()
		if !s.apply(entry, func(message.Run) {}, func(ids.Range) {}) {
			return
		}
		restored, ok := stateOf(s.snapshot())
		if !ok || !reflect.DeepEqual(restored.snapshot().GetData(), s.snapshot().GetData()) {
			t.Fatalf("%+v came back as %+v", s, restored)
		}
	})
}
