package matcher

import (
	"cmp"
	"slices"
	"sync/atomic"

	"leveret.example/leveret/frame"
)

const rowsPerBlock = 64

// headerIndex is an inverted index over a grid. Each binding is a row, in a block of 64, and each
// of its conditions is a cell. A row matches when the message's terms cover all of its cells.
//
// A block's first column holds anchors, and only rows whose anchor is covered are looked at. An
// "all" binding is anchored on its rarest term. An "any" binding has just that one cell, which each
// of its terms covers.
type headerIndex[T any] struct {
	fields  Map[field]
	always  term            // every message has it; it anchors "all" bindings with no conditions
	columns list[column[T]] // block after block; a block is known by the index of its first column

	// The writer's: only the last block takes new rows, and so only it widens.
	lastBlock uint32
	rowCount  int
}

type column[T any] struct {
	required atomic.Uint64                    // the rows with a cell here; zero in a first column
	targets  *[rowsPerBlock]atomic.Pointer[T] // by row; only in a first column
}

// field holds the terms of one header name.
type field struct {
	id      uint32
	present term
	values  Map[term] // by the bytes of appendBindingValue
}

// term is something that can be true of a message: that it has a header, or a header's value.
type term struct {
	anchors bitset
	others  bitset
	uses    int // how many conditions have named it; the writer's
}

// place records a binding's row.
type place struct {
	block   uint32
	row     int
	anchors []*term
}

func (x *headerIndex[T]) add(b *Binding[T]) {
	mode := matchModeOf(b.Arguments)
	anchors := x.internTerms(b.Arguments, mode)
	var others []*term
	if !mode.anyOf {
		if len(anchors) == 0 {
			anchors = append(anchors, &x.always)
		}
		slices.SortStableFunc(anchors, func(a, b *term) int { return cmp.Compare(a.uses, b.uses) })
		anchors, others = anchors[:1], anchors[1:]
	}

	row := x.rowCount % rowsPerBlock
	x.rowCount++
	if row == 0 {
		x.lastBlock = uint32(x.columns.extend(func(c *column[T]) { c.targets = new([rowsPerBlock]atomic.Pointer[T]) }))
	}
	block := x.lastBlock
	x.columns.store(extended(x.columns.load(), int(block)+1+len(others)))
	columns := x.columns.load()
	columns[block].targets[row].Store(b.Target)
	for i, t := range others {
		at := block + 1 + uint32(i)
		columns[at].required.Or(1 << row)
		t.others.add(block, at, 1<<row)
	}
	// Anchors go last: a reader that sees one sees the whole row.
	for _, t := range anchors {
		t.anchors.add(block, block, 1<<row)
	}
	b.place = &place{block, row, anchors}
}

// remove leaves the row's other cells as garbage, which no reader reaches without an anchor.
func (x *headerIndex[T]) remove(b *Binding[T]) {
	for _, t := range b.place.anchors {
		t.anchors.remove(b.place.block, 1<<b.place.row)
	}
	x.columns.load()[b.place.block].targets[b.place.row].Store(nil)
	b.place = nil
}

// internTerms returns the distinct terms that a binding's arguments ask for.
func (x *headerIndex[T]) internTerms(arguments frame.Table, mode matchMode) []*term {
	var terms []*term
	seen := map[*term]bool{}
	for name, value := range arguments.All() {
		if mode.ignores(name) {
			continue
		}
		if t := x.internTerm(name, value); !seen[t] {
			seen[t] = true
			t.uses++
			terms = append(terms, t)
		}
	}
	return terms
}

func (x *headerIndex[T]) internTerm(name []byte, value frame.Value) *term {
	f := x.fields.Get(name)
	if f == nil {
		f = &field{id: uint32(x.fields.Len())}
		x.fields.Set(string(name), f)
	}
	if value.Kind == frame.KindVoid {
		return &f.present
	}
	key := appendBindingValue(nil, value)
	t := f.values.Get(key)
	if t == nil {
		t = new(term)
		f.values.Set(string(key), t)
	}
	return t
}
