package catalog

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// compactionSlack is how many changes the journal may gain before compaction is considered.
const compactionSlack = 1024

// Journal keeps the catalog's entries on disk. A call that returns nil has synced.
type Journal interface {
	Append(entry []byte) error
	Rewrite(entries [][]byte) error
}

// Names are bytes, not always UTF-8. The options are constant and valid.
var (
	encoding, _ = cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	decoding, _ = cbor.DecOptions{
		ByteStringToString:  cbor.ByteStringToStringAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
		MaxArrayElements:    math.MaxInt32,
	}.DecMode()
)

// history is the journal of durable changes. An entry is one command's changes, as CBOR.
type history struct {
	journal   Journal
	length    int // changes in the journal
	compactAt int
	// isFragile calls for a rewrite, because damage to one entry would cost too much: it holds a
	// great many changes, or it retires the default user's password, which an earlier one still has.
	isFragile bool
}

func (h *history) record(changes []change) error {
	var durable []change
	for _, ch := range changes {
		if !ch.transient {
			durable = append(durable, ch)
		}
	}
	if len(durable) == 0 || h.journal == nil {
		return nil
	}
	entry, err := encoding.Marshal(durable)
	if err != nil {
		return err
	}
	if err := h.journal.Append(entry); err != nil {
		return err
	}
	h.length += len(durable)
	h.isFragile = h.isFragile || len(durable) > compactionSlack
	return nil
}

// Load replays a journal's entries, and records every later change in it. It comes before Start.
func (c *Catalog) Load(journal Journal, entries [][]byte) error {
	for i, entry := range entries {
		var changes []change
		if err := decoding.Unmarshal(entry, &changes); err != nil {
			return fmt.Errorf("catalog entry %d: %w", i, err)
		}
		c.applyAll(changes)
		c.history.length += len(changes)
	}
	c.pending.accessChanged = false // nobody is connected
	c.announce()
	c.history.journal = journal
	c.nextID, c.loadedIDsBelow = c.idsBelow, c.idsBelow
	return nil
}

// compactIfDue keeps the journal within about twice what is live, at constant cost per change.
func (c *Catalog) compactIfDue() {
	h := &c.history
	if h.length < max(h.compactAt, compactionSlack) && !h.isFragile {
		return
	}
	live := c.snapshot()
	if h.length >= 2*len(live) || h.isFragile {
		if err := h.rewrite(live); err != nil {
			c.logger.Warn("cannot compact the catalog", "error", err)
		}
	}
	h.compactAt = h.length + len(live)/2 + compactionSlack
}

// Rewrite replaces the journal with what is live now.
type Rewrite struct{}

func (*Rewrite) decide(p *plan) error { return p.history.rewrite(p.snapshot()) }

// rewrite gives each change an entry of its own, so that damage to one spares the rest.
func (h *history) rewrite(live []change) (err error) {
	if h.journal == nil {
		return nil
	}
	entries := make([][]byte, len(live))
	for i := range live {
		if entries[i], err = encoding.Marshal(live[i : i+1]); err != nil {
			return err
		}
	}
	if err = h.journal.Rewrite(entries); err == nil {
		h.length, h.isFragile = len(live), false
	}
	return err
}
