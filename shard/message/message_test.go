package message

import (
	"bytes"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func drawMessage(t *rapid.T) Message {
	part := func(most int) []byte { return rapid.SliceOfN(rapid.Byte(), 1, most).Draw(t, "part") }
	return Message{
		Exchange: part(255), Key: part(255), Notes: part(300), Properties: part(300), Body: part(2000),
		Time: rapid.Int64Range(0, 1<<timeBits-1).Draw(t, "time"),
	}
}

func TestMessagesComeBackFromAnySliceOfARun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOfN(rapid.Custom(drawMessage), 1, 20).Draw(t, "messages")
		writer := Writer{Pool: new(Pool)}
		var all Run
		writer.Write(&messages[0], &all)
		for i := 1; i < len(messages); i++ {
			next := Run{First: uint64(i)}
			if writer.Write(&messages[i], &next); !all.Extend(&next) {
				t.Fatalf("message %d does not follow on", i)
			}
		}
		want := all.IDs()
		want.First = rapid.Uint64Range(0, want.End-1).Draw(t, "first")
		want.End = rapid.Uint64Range(want.First+1, want.End).Draw(t, "end")
		slice, count := all.Slice(want), uint64(0)
		for id, m := range slice.All() {
			if count++; !reflect.DeepEqual(m, messages[id]) {
				t.Fatalf("message %d is %v, want %v", id, m, messages[id])
			}
		}
		if writer.Close(); count != want.Len() || writer.Pool.InUse() != 0 {
			t.Fatalf("%d messages in %v, and %d bytes left in use", count, want, writer.Pool.InUse())
		}
	})
}

func TestAssemblyHoldsMemoryOnlyInProportionToWhatHasCome(t *testing.T) {
	pool, body := new(Pool), bytes.Repeat([]byte("0123456789"), 100_000)
	var assembly Assembly
	assembly.Begin(pool, &Message{Key: []byte("key")}, len(body), 1000)
	if pool.InUse() > 32<<10 {
		t.Errorf("%d bytes held for the first 1000", pool.InUse())
	}
	for rest := body; len(rest) > 0; rest = rest[1000:] {
		copy(assembly.Next(1000), rest)
	}
	run := assembly.Run()
	if m := run.Front(); string(m.Key) != "key" || !bytes.Equal(m.Body, body) {
		t.Error("the assembled message differs")
	}
	if assembly.Reset(); pool.InUse() != 0 {
		t.Errorf("%d bytes left in use", pool.InUse())
	}
}

func TestSizeClassesWasteAtMostAQuarter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(smallestChunk, 1<<30).Draw(t, "size")
		class, rounded := sizeClass(size)
		if again, same := sizeClass(rounded); rounded < size || rounded > size+size/4 || again != class || same != rounded {
			t.Fatalf("%d gets class %d of %d bytes", size, class, rounded)
		}
	})
}
