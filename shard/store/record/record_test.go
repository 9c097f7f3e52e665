package record

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"leveret.example/leveret/shard/store/disk"
	"leveret.example/leveret/shard/store/disk/faulty"
)

var testName = Name{"log", 3, 0x1122334455667788}

// write puts each payload in a record, with a sync after every other one.
func write(t testing.TB, name Name, over []byte, payloads ...[]byte) []byte {
	d := faulty.New(rand.New(rand.NewPCG(1, 1)))
	file, _ := d.Create("file")
	_, _ = file.WriteAt(over, 0)
	w := NewWriter(file, name, make([]byte, disk.BlockSize))
	for i, payload := range payloads {
		if w.Put(Header{Kind: Messages, Queue: 7, Index: uint64(i), Term: 9}, nil, payload); i%2 == 1 && w.Sync() != nil {
			t.Fatal("cannot sync")
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return d.Contents("file")
}

func scan(file []byte) (records []Record, holes []Hole) {
	s := Scanner{Source: &Memory{Bytes: file}, Name: testName, End: FileHeaderSize}
	for found, ok := s.Next(); ok; found, ok = s.Next() {
		records = append(records, found)
	}
	return records, s.Holes
}

func TestOldContentsNeverReplay(t *testing.T) {
	large := make([]byte, 3*disk.BlockSize)
	old := write(t, NewName("log", testName.Generation), nil, large, nil, large, nil)
	records, holes := scan(write(t, testName, old, []byte("new")))
	want := Header{Kind: Messages, Queue: 7, Term: 9}
	if len(records) != 1 || records[0].Header != want || len(holes) > 0 {
		t.Errorf("records %v, holes %v", records, holes)
	}
}

func TestRecordInsideAPayloadIsNotOne(t *testing.T) {
	file := write(t, testName, nil, write(t, testName, nil, []byte("inner")), []byte("outer"))
	file[FileHeaderSize+20]++
	if records, _ := scan(file); len(records) != 1 || string(records[0].Payload) != "outer" {
		t.Errorf("records %v", records)
	}
}

func TestParseName(t *testing.T) {
	if name, ok := ParseName(testName.String()); !ok || name != testName {
		t.Errorf("got %v", name)
	}
	for _, other := range []string{"lock", "catalog-spare", "a-b-c", testName.String() + ".16.damaged"} {
		if _, ok := ParseName(other); ok {
			t.Errorf("%s passes for a name", other)
		}
	}
}

// FuzzScanner overwrites a part of a file. Records that it spares must be found, and no others.
func FuzzScanner(f *testing.F) {
	file := write(f, testName, nil, []byte("one"), make([]byte, 5000), nil, []byte("four"), []byte("five"))
	written, _ := scan(file)
	f.Add(uint16(0), []byte{})
	f.Add(uint16(70), file[16:200])
	f.Fuzz(func(t *testing.T, offset uint16, noise []byte) {
		damaged := slices.Clone(file)
		copy(damaged[int(offset)%len(file):], noise)
		spared := slices.DeleteFunc(slices.Clone(written), func(r Record) bool {
			return !bytes.Equal(file[r.Offset:][:r.Size()], damaged[r.Offset:][:r.Size()])
		})
		found, holes := scan(damaged)
		if !slices.EqualFunc(found, spared, func(a, b Record) bool { return a.Header == b.Header && bytes.Equal(a.Payload, b.Payload) }) {
			t.Fatalf("found %d records of %d", len(found), len(spared))
		}
		if n := len(found); n > 0 && int(found[n-1].Index) >= n && len(holes) == 0 {
			t.Fatal("a record was passed over in silence")
		}
	})
}
