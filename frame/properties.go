package frame

import (
	"encoding/binary"
	"math/bits"
)

// Properties is a view on a message's properties in wire form: two bytes of flags, then a field
// for each flag that is set.
type Properties []byte

// NoProperties is the empty set. Do not modify it.
var NoProperties = Properties{0, 0}

// Property is a field's flag.
type Property uint16

// The properties, in wire order.
const (
	ContentType Property = 1 << (15 - iota)
	ContentEncoding
	Headers
	DeliveryMode
	Priority
	CorrelationID
	ReplyTo
	Expiration
	MessageID
	Timestamp
	MessageType
	UserID
	AppID
	ClusterID

	allProperties = ^(ClusterID - 1)
)

// Persistent is the delivery mode of a message that must survive a restart.
const Persistent = 2

func (p Properties) flags() Property { return Property(binary.BigEndian.Uint16(p)) & allProperties }

// first returns the flag that comes first on the wire.
func (flags Property) first() Property { return 1 << 15 >> bits.LeadingZeros16(uint16(flags)) }

func (r *reader) property(which Property) []byte {
	switch which {
	case Headers:
		return r.longView()
	case DeliveryMode, Priority:
		return r.take(1)
	case Timestamp:
		return r.take(8)
	}
	return r.view()
}

// Has reports whether any of the given properties is present.
func (p Properties) Has(which Property) bool { return p.flags()&which != 0 }

// Check reports whether the properties, their header table included, are well formed.
func (p Properties) Check() error {
	r := reader{data: p, at: 2}
	for flags := p.flags(); flags != 0; flags &^= flags.first() {
		field := r.property(flags.first())
		if flags.first() == Headers {
			if err := Table(field).Check(); err != nil {
				return err
			}
		}
	}
	return r.finish()
}

// Get returns a field without its length prefix, or nil when it is absent.
func (p Properties) Get(which Property) []byte {
	if !p.Has(which) {
		return nil
	}
	return p.get(which)
}

// get is apart so that Get, which mostly finds nothing, is inlined.
func (p Properties) get(which Property) []byte {
	r := reader{data: p}
	r.seek(which)
	return r.property(which)
}

// Headers returns the header table, which is empty when absent.
func (p Properties) Headers() Table { return p.Get(Headers) }

// IsPersistent reports whether the delivery mode is [Persistent].
func (p Properties) IsPersistent() bool {
	if !p.Has(DeliveryMode) {
		return false
	}
	mode := p.get(DeliveryMode)
	return len(mode) == 1 && mode[0] == Persistent
}

// With returns a copy in which one field is set. The value has the form that Get returns.
func (p Properties) With(which Property, value []byte) Properties {
	return p.AppendWith(make(Properties, 0, len(p)+len(value)+4), which, value)
}

// WithHeaders returns a copy with other headers.
func (p Properties) WithHeaders(headers Table) Properties { return p.With(Headers, headers) }

// AppendWith is With into a buffer.
func (p Properties) AppendWith(dst Properties, which Property, value []byte) Properties {
	before, after := p.around(which)
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(p.flags()|which)), before...)
	switch which {
	case Headers:
		dst = appendLongString(dst, value)
	case DeliveryMode, Priority, Timestamp:
		dst = append(dst, value...)
	default:
		dst = appendShortString(dst, value)
	}
	return append(dst, after...)
}

// Without returns a copy that lacks one field.
func (p Properties) Without(which Property) Properties {
	before, after := p.around(which)
	dst := binary.BigEndian.AppendUint16(make(Properties, 0, len(p)), uint16(p.flags()&^which))
	return append(append(dst, before...), after...)
}

// around returns the fields on either side of one, which need not be present.
func (p Properties) around(which Property) (before, after []byte) {
	r := reader{data: p}
	r.seek(which)
	before = p[2:r.at]
	if p.Has(which) {
		r.property(which)
	}
	return before, p[r.at:]
}

// seek skips the flags, and the fields before one.
func (r *reader) seek(which Property) {
	for flags := Property(r.short()) & allProperties; flags.first() > which; flags &^= flags.first() {
		r.property(flags.first())
	}
}
