package frame

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var everyMethod = []Method{
	ConnectionStart{}, ConnectionStartOK{}, ConnectionSecure{}, ConnectionSecureOK{}, ConnectionTune{},
	ConnectionTuneOK{}, ConnectionOpen{}, ConnectionOpenOK{}, ConnectionClose{}, ConnectionCloseOK{},
	ConnectionBlocked{}, ConnectionUnblocked{}, ConnectionUpdateSecret{}, ConnectionUpdateSecretOK{}, ChannelOpen{},
	ChannelOpenOK{}, ChannelFlow{}, ChannelFlowOK{}, ChannelClose{}, ChannelCloseOK{},
	AccessRequest{}, AccessRequestOK{}, ExchangeDeclare{}, ExchangeDeclareOK{}, ExchangeDelete{},
	ExchangeDeleteOK{}, ExchangeBind{}, ExchangeBindOK{}, ExchangeUnbind{}, ExchangeUnbindOK{},
	QueueDeclare{}, QueueDeclareOK{}, QueueBind{}, QueueBindOK{}, QueuePurge{},
	QueuePurgeOK{}, QueueDelete{}, QueueDeleteOK{}, QueueUnbind{}, QueueUnbindOK{},
	BasicQos{}, BasicQosOK{}, BasicConsume{}, BasicConsumeOK{}, BasicCancel{},
	BasicCancelOK{}, BasicPublish{}, BasicReturn{}, BasicDeliver{}, BasicGet{},
	BasicGetOK{}, BasicGetEmpty{}, BasicAck{}, BasicReject{}, BasicRecoverAsync{},
	BasicRecover{}, BasicRecoverOK{}, BasicNack{}, ConfirmSelect{}, ConfirmSelectOK{},
	TxSelect{}, TxSelectOK{}, TxCommit{}, TxCommitOK{}, TxRollback{},
	TxRollbackOK{},
}

func argumentsOf(m Method) []byte {
	wire := m.Append(nil, 0)
	return wire[HeaderSize+4 : len(wire)-1]
}

// decodeLike decodes args as the method that has kind's type.
func decodeLike(kind Method, args []byte) (Method, error) {
	decoded := reflect.New(reflect.TypeOf(kind))
	err := decoded.Interface().(interface{ Decode([]byte) error }).Decode(args)
	return decoded.Elem().Interface().(Method), err
}

// filled gives each field its own value. Of the flags it sets only the one at flagIndex, if any.
func filled(kind Method, flagIndex int) Method {
	m := reflect.New(reflect.TypeOf(kind)).Elem()
	for i := range m.NumField() {
		field, text := m.Field(i), m.Type().Field(i).Name
		switch field.Interface().(type) {
		case bool:
			field.SetBool(i == flagIndex)
		case string:
			field.SetString(text)
		case []byte:
			field.SetBytes([]byte(text))
		case Table:
			field.SetBytes(Table{}.With(text, IntValue(1)))
		default:
			field.SetUint(0xF1F2F3F4F5F6F780 + uint64(i))
		}
	}
	return m.Interface().(Method)
}

func TestEveryMethodRoundTrips(t *testing.T) {
	if len(everyMethod) != len(methodNames) {
		t.Fatalf("testing %d of %d methods", len(everyMethod), len(methodNames))
	}
	const earlier = "earlier bytes"
	for _, kind := range everyMethod {
		methodType := reflect.TypeOf(kind)
		for flagIndex := -1; flagIndex < methodType.NumField(); flagIndex++ {
			want := filled(kind, flagIndex)
			wire := want.Append([]byte(earlier), 0x0102)[len(earlier):]
			f, size, err := Next(wire, len(wire))
			if err != nil || size != len(wire) || f.Type != TypeMethod || f.Channel != 0x0102 {
				t.Fatalf("%T: frame %v of size %d, %v", want, f, size, err)
			}
			id, args := SplitMethod(f.Payload)
			if name := strings.NewReplacer(".", "", "-", "").Replace(id.String()); !strings.EqualFold(name, methodType.Name()) {
				t.Errorf("%T is sent as %v", want, id)
			}
			if got, err := decodeLike(kind, args); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v, want %#v", got, err, want)
			}
		}
	}
}

func TestEveryMethodRefusesAWrongLength(t *testing.T) {
	for _, kind := range everyMethod {
		args := argumentsOf(filled(kind, 0))
		padded := append(slices.Clone(args), 0)
		for length := range len(padded) + 1 {
			if _, err := decodeLike(kind, padded[:length]); length != len(args) && !errors.Is(err, ErrMalformed) {
				t.Errorf("%T with %d of %d bytes: %v", kind, length, len(args), err)
			}
		}
	}
}

func TestMethodWireBytes(t *testing.T) {
	for payload, m := range map[string]Method{
		"\x00\x0a\x00\x1e\x07\xff\x00\x02\x00\x00\x00\x3c":                   ConnectionTune{ChannelMax: 2047, FrameMax: 131072, Heartbeat: 60},
		"\x00\x0a\x00\x28\x01/\x00\x00":                                      ConnectionOpen{VirtualHost: "/"},
		"\x00\x14\x00\x0b\x00\x00\x00\x00":                                   ChannelOpenOK{},
		"\x00\x14\x00\x28\x01\x94\x02no\x00\x32\x00\x0a":                     ChannelClose{Code: NotFound, Text: "no", Cause: IDQueueDeclare},
		"\x00\x28\x00\x0a\x00\x00\x01e\x05topic\x0a\x00\x00\x00\x00":         ExchangeDeclare{Exchange: "e", Type: "topic", Durable: true, Internal: true},
		"\x00\x28\x00\x33":                                                   ExchangeUnbindOK{},
		"\x00\x32\x00\x0a\x00\x00\x01q\x14\x00\x00\x00\x03\x01aV":            QueueDeclare{Queue: "q", Exclusive: true, NoWait: true, Arguments: Table("\x01aV")},
		"\x00\x32\x00\x32\x00\x00\x01q\x01e\x01k\x00\x00\x00\x00":            QueueUnbind{Queue: "q", Exchange: "e", RoutingKey: "k"},
		"\x00\x3c\x00\x28\x00\x00\x01e\x01k\x01":                             BasicPublish{Exchange: []byte("e"), RoutingKey: []byte("k"), Mandatory: true},
		"\x00\x3c\x00\x3c\x01c\x00\x00\x00\x00\x00\x00\x00\x07\x01\x00\x01k": BasicDeliver{ConsumerTag: []byte("c"), DeliveryTag: 7, Redelivered: true, RoutingKey: []byte("k")},
		"\x00\x3c\x00\x78\x00\x00\x00\x00\x00\x00\x01\x00\x02":               BasicNack{DeliveryTag: 256, Requeue: true},
		"\x00\x55\x00\x0a\x00":                                               ConfirmSelect{},
	} {
		want := slices.Concat([]byte{1, 0, 5, 0, 0, 0, byte(len(payload))}, []byte(payload), []byte{0xCE})
		if got := m.Append(nil, 5); !bytes.Equal(got, want) {
			t.Errorf("%T: got %q, want %q", m, got, want)
		}
	}
}

func TestLongNamesAreCut(t *testing.T) {
	name := strings.Repeat("q", MaxShortString)
	var got QueueDeclareOK
	if err := got.Decode(argumentsOf(QueueDeclareOK{Queue: name + "q"})); err != nil || got.Queue != name {
		t.Errorf("got %q, %v", got.Queue, err)
	}
}

func TestArgumentsAreCheckedAndCopied(t *testing.T) {
	var m QueueBind
	if err := m.Decode(argumentsOf(QueueBind{Arguments: Table("\x01a?")})); !errors.Is(err, ErrFieldType) {
		t.Errorf("an unknown field type gave %v", err)
	}
	args := argumentsOf(QueueBind{Arguments: Table("\x01aV")})
	err := m.Decode(args)
	clear(args)
	if err != nil || string(m.Arguments) != "\x01aV" {
		t.Errorf("after the buffer was reused: %q, %v", m.Arguments, err)
	}
}

func TestUnknownMethodID(t *testing.T) {
	if id, _ := SplitMethod([]byte{0, 60, 0, 99}); id.Known() || id.String() != "method 60/99" {
		t.Errorf("got %v", id)
	}
	if id, args := SplitMethod([]byte{0, 60, 0}); id != 0 || args != nil {
		t.Errorf("a short payload gave %v, %q", id, args)
	}
}

func FuzzMethodDecoders(f *testing.F) {
	for i, kind := range everyMethod {
		f.Add(uint8(i), argumentsOf(filled(kind, 1)))
	}
	f.Fuzz(func(t *testing.T, index uint8, args []byte) {
		kind := everyMethod[int(index)%len(everyMethod)]
		decoded, err := decodeLike(kind, args)
		if err != nil {
			return
		}
		if again, err := decodeLike(kind, argumentsOf(decoded)); err != nil || !reflect.DeepEqual(again, decoded) {
			t.Errorf("%#v came back as %+v, %v", decoded, again, err)
		}
	})
}
