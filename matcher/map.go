package matcher

import (
	"iter"
	"sync/atomic"
)

// Map is a hash map from byte strings for one writer and any number of lock-free readers.
// The zero value is ready.
type Map[V any] struct {
	table atomic.Pointer[mapTable[V]]
	live  int
	taken int // slots with a key, deleted ones included
}

// mapTable is probed linearly, and is at most half full.
type mapTable[V any] []mapSlot[V]

// mapSlot keeps its first key for good, so readers may read the key once they have seen the tag.
type mapSlot[V any] struct {
	tag   atomic.Uint64     // zero while the slot is free
	value atomic.Pointer[V] // nil once deleted
	key   string
}

// Get returns the key's value, or nil when it is absent.
func (m *Map[V]) Get(key []byte) *V {
	if table := m.table.Load(); table != nil {
		if slot, found := table.find(tagOf(key), key); found {
			return slot.value.Load()
		}
	}
	return nil
}

// Set gives the key a value, which must not be nil. Only the writer may call it.
func (m *Map[V]) Set(key string, value *V) {
	if table := m.table.Load(); table == nil || 2*(m.taken+1) > len(*table) {
		m.rebuild()
	}
	tag := tagOf([]byte(key))
	slot, found := m.table.Load().find(tag, []byte(key))
	if slot.value.Swap(value) == nil {
		m.live++
	}
	if !found {
		slot.key = key
		slot.tag.Store(tag)
		m.taken++
	}
}

// Delete removes the key, if it is there. Only the writer may call it.
func (m *Map[V]) Delete(key string) {
	if m.live == 0 {
		return
	}
	slot, _ := m.table.Load().find(tagOf([]byte(key)), []byte(key))
	if slot.value.Swap(nil) == nil {
		return
	}
	m.live--
	if m.live == 0 {
		m.table.Store(nil)
		m.taken = 0
	} else if m.taken > 2*m.live {
		m.rebuild()
	}
}

// Len returns the number of keys. Only the writer may call it.
func (m *Map[V]) Len() int { return m.live }

// All yields the entries in no set order. As with a built-in map, the loop may set and delete.
func (m *Map[V]) All() iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		table := m.table.Load()
		for slot := range table.takenSlots {
			value := slot.value.Load()
			if m.table.Load() != table {
				value = m.Get([]byte(slot.key)) // a replaced table gets no more updates
			}
			if value != nil && !yield(slot.key, value) {
				return
			}
		}
	}
}

// rebuild moves the live entries to a table with room for half as many again.
func (m *Map[V]) rebuild() {
	fresh := make(mapTable[V], slotsFor(m.live+m.live/2+1))
	for old := range m.table.Load().takenSlots {
		if value := old.value.Load(); value != nil {
			slot, _ := fresh.find(old.tag.Load(), []byte(old.key))
			slot.key = old.key
			slot.value.Store(value)
			slot.tag.Store(old.tag.Load())
		}
	}
	m.taken = m.live
	m.table.Store(&fresh)
}

// find returns the key's slot, or else the free slot where the key belongs.
func (t *mapTable[V]) find(tag uint64, key []byte) (slot *mapSlot[V], found bool) {
	slots := *t
	for i := spread(tag); ; i++ {
		slot = &slots[i&uint64(len(slots)-1)]
		switch slot.tag.Load() {
		case tag:
			if len(key) <= maxPackedKey || slot.key == string(key) {
				return slot, true
			}
		case 0:
			return slot, false
		}
	}
}

func (t *mapTable[V]) takenSlots(yield func(*mapSlot[V]) bool) {
	if t == nil {
		return
	}
	for i := range *t {
		if slot := &(*t)[i]; slot.tag.Load() != 0 && !yield(slot) {
			return
		}
	}
}
