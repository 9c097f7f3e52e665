package client

import (
	"bytes"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/message"
)

// Headers that name more routing keys. They are also a message's notes, under the same names.
const (
	ccHeader  = "CC"
	bccHeader = "BCC"
)

// interpreted is the properties that a publish has to look at.
const interpreted = frame.Headers | frame.ReplyTo | frame.Expiration | frame.UserID

// interpretProperties checks an incoming message's properties, and rewrites those that the broker must.
func (ch *channel) interpretProperties(m *message.Message) error {
	if string(m.Properties.Get(frame.ReplyTo)) == replyQueue {
		if err := ch.addressReplies(m); err != nil {
			return err
		}
	}
	if field := m.Properties.Get(frame.Expiration); field != nil {
		if _, err := message.ParseExpiration(field); err != nil {
			return frame.Errorf(frame.PreconditionFailed, "invalid expiration '%s': %v", field, err)
		}
	}
	if err := noteExtraKeys(m); err != nil {
		return err
	}
	if claimed, actual := m.Properties.Get(frame.UserID), ch.conn.user; claimed != nil && string(claimed) != actual {
		if user := ch.host.Catalog.User(actual); user == nil || !user.HasTag("impersonator") {
			return frame.Errorf(frame.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", claimed, actual)
		}
	}
	return nil
}

// noteExtraKeys copies CC and BCC to the message's notes, and takes BCC out of sight.
func noteExtraKeys(m *message.Message) error {
	headers := m.Properties.Headers()
	if !bytes.Contains(headers, []byte(ccHeader)) { // both names contain it, and a scan costs less than a walk
		return nil
	}
	for name, value := range headers.All() {
		if string(name) != ccHeader && string(name) != bccHeader {
			continue
		}
		if value.Kind != frame.KindArray {
			return frame.Errorf(frame.PreconditionFailed, `invalid message: {unacceptable_type_in_header,"%s",%s}`, name, value.Kind)
		}
		m.Notes = m.Notes.With(string(name), value)
	}
	if len(m.Notes) > maxExtraKeysSize {
		return frame.Errorf(frame.PreconditionFailed, "the CC and BCC headers take more than %d bytes", maxExtraKeysSize)
	}
	if _, found := m.Notes.Get(bccHeader); found {
		m.Properties = m.Properties.WithHeaders(headers.Without(bccHeader))
	}
	return nil
}

// maxExtraKeysSize leaves room in the notes for what dead-lettering adds.
const maxExtraKeysSize = message.MaxNotes - 255

// extraKeysOf returns the keys of CC and BCC. The result is valid until the next call.
func (h *Host) extraKeysOf(m *message.Message) [][]byte {
	if len(m.Notes) == 0 {
		return nil
	}
	h.extraKeys = appendKeys(appendKeys(h.extraKeys[:0], m.Notes, ccHeader), m.Notes, bccHeader)
	return h.extraKeys
}

func appendKeys(keys [][]byte, notes frame.Table, name string) [][]byte {
	list, _ := notes.Get(name)
	for key := range list.Elements() {
		if key.Kind == frame.KindString {
			keys = append(keys, key.Data)
		}
	}
	return keys
}
