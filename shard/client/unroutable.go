package client

import (
	"bytes"
	"hash/maphash"
	"slices"

	"leveret.example/leveret/shard/message"
	"leveret.example/leveret/shard/tally"
)

// maxUnroutable is how many entries a shard remembers.
const maxUnroutable = 64

// Unroutable is one channel's publishes, to one exchange with one key, that reached no queue.
type Unroutable struct {
	Publisher     *Identity
	Channel       uint16
	Exchange, Key []byte
	Mandatory     bool
	Count         uint64
	LastSeen      int64 // Unix milliseconds
}

// unroutables is a ring whose entries keep their buffers, so a flood of new keys allocates nothing.
type unroutables struct {
	hashes  [maxUnroutable]uint64
	entries [maxUnroutable]Unroutable
	next    int
}

var unroutableSeed = maphash.MakeSeed()

func (ch *channel) noteUnroutable(m *message.Message, mandatory bool) {
	if mandatory {
		ch.counts[tally.Returned]++
	} else {
		ch.counts[tally.Dropped]++
	}
	u := &ch.host.unroutables
	// With 64 bits, and only a report at stake, equal hashes are taken for equal entries.
	hash := maphash.Bytes(unroutableSeed, m.Key) + 3*maphash.Bytes(unroutableSeed, m.Exchange) + ch.address.Channel
	i := slices.Index(u.hashes[:], hash)
	if i < 0 {
		i, u.next = u.next, (u.next+1)%maxUnroutable
		e := &u.entries[i]
		u.hashes[i], e.Publisher, e.Channel, e.Count = hash, ch.conn.identity, ch.number, 0
		e.Exchange, e.Key = append(e.Exchange[:0], m.Exchange...), append(e.Key[:0], m.Key...)
	}
	e := &u.entries[i]
	e.Count, e.Mandatory, e.LastSeen = e.Count+1, mandatory, ch.host.now
}

// Unroutable returns a copy of the entries, the newest first.
func (h *Host) Unroutable() (entries []Unroutable) {
	u := &h.unroutables
	for age := 1; age <= maxUnroutable; age++ {
		if e := u.entries[(u.next+maxUnroutable-age)%maxUnroutable]; e.Count > 0 {
			e.Exchange, e.Key = bytes.Clone(e.Exchange), bytes.Clone(e.Key)
			entries = append(entries, e)
		}
	}
	return entries
}
