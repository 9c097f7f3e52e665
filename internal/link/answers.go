package link

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/amqpclient"
)

var errRefused = errors.New("destination: a message was refused (basic.nack); it stays at the source")

// answers reads what the destination says of the publishes.
type answers struct {
	*pump
	returning fingerprinter
}

func (a *answers) handle(f frame.Frame) error {
	if f.Type != frame.TypeMethod {
		complete, err := a.returning.add(f)
		if complete {
			a.ledger.returned(a.returning.sum())
		}
		return err
	}
	switch id, args := frame.SplitMethod(f.Payload); id {
	case frame.IDBasicAck:
		var m frame.BasicAck
		if err := m.Decode(args); err != nil {
			return err
		}
		a.ledger.answer(m.DeliveryTag, m.Multiple, false)
	case frame.IDBasicNack:
		var m frame.BasicNack
		if err := m.Decode(args); err != nil {
			return err
		}
		a.link.warn(errRefused)
		a.ledger.answer(m.DeliveryTag, m.Multiple, true)
	case frame.IDBasicReturn:
		var m frame.BasicReturn
		if err := m.Decode(args); err != nil {
			return err
		}
		if a.ifUnroutable == redeclare {
			return fmt.Errorf("queue '%s' has gone", amqpclient.Printable(string(m.RoutingKey)))
		}
		a.link.warn(fmt.Errorf("destination: exchange '%s' cannot route a message; it stays at the source", m.Exchange))
		a.returning.begin(m.Exchange, m.RoutingKey)
	}
	return nil
}

// fingerprint has the properties apart, because a broker may return them altered.
type fingerprint struct{ addressAndBody, properties uint64 }

func (f fingerprint) likeness(other fingerprint) int {
	switch {
	case f.addressAndBody != other.addressAndBody:
		return 0
	case f.properties != other.properties:
		return 1
	}
	return 2
}

var seed = maphash.MakeSeed()

// fingerprinter does not depend on how a body is cut into frames.
type fingerprinter struct {
	hash       maphash.Hash
	properties uint64
	missing    uint64
}

func (p *fingerprinter) begin(exchange, key []byte) {
	p.hash.SetSeed(seed)
	_, _ = p.hash.Write([]byte{byte(len(exchange)), byte(len(key))})
	_, _ = p.hash.Write(exchange)
	_, _ = p.hash.Write(key)
}

func (p *fingerprinter) add(f frame.Frame) (complete bool, err error) {
	if f.Type == frame.TypeHeader {
		var header frame.ContentHeader
		err = header.Decode(f.Payload)
		p.properties, p.missing = maphash.Bytes(seed, header.Properties), header.BodySize
	} else {
		_, _ = p.hash.Write(f.Payload)
		p.missing -= min(p.missing, uint64(len(f.Payload)))
	}
	return p.missing == 0, err
}

func (p *fingerprinter) sum() fingerprint { return fingerprint{p.hash.Sum64(), p.properties} }

// fingerprintOf takes a publish that the link itself has encoded, and so cannot fail.
func fingerprintOf(frames []byte) fingerprint {
	var p fingerprinter
	for len(frames) > 0 {
		f, size, _ := frame.Next(frames, math.MaxInt32)
		if frames = frames[size:]; f.Type != frame.TypeMethod {
			_, _ = p.add(f)
			continue
		}
		var m frame.BasicPublish
		_, args := frame.SplitMethod(f.Payload)
		_ = m.Decode(args)
		p.begin(m.Exchange, m.RoutingKey)
	}
	return p.sum()
}
