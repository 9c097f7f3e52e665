package matcher

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strings"

	"leveret.example/leveret/frame"
)

// The models say, as plainly as they can, whether one binding matches one message.

type message struct {
	key     string
	headers frame.Table
}

func (m message) properties() frame.Properties {
	if m.headers == nil {
		return frame.NoProperties
	}
	return frame.NoProperties.With(frame.Headers, m.headers)
}

func fanoutModel(*Binding[int], message) bool { return true }

func directModel(b *Binding[int], m message) bool { return b.Key == m.key }

func topicModel(b *Binding[int], m message) bool { return wordsMatch(words(b.Key), words(m.key)) }

func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

func wordsMatch(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return wordsMatch(pattern[1:], key) || len(key) > 0 && wordsMatch(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && wordsMatch(pattern[1:], key[1:])
}

func headersModel(b *Binding[int], m message) bool {
	sent := map[string]string{}
	for name, value := range m.headers.All() {
		sent[string(name)] = describe(value, 1000)
	}
	value, _ := b.Arguments.Get("x-match")
	mode := string(value.Data)
	conditions, met := 0, 0
	for name, value := range b.Arguments.All() {
		if string(name) == "x-match" || strings.HasPrefix(string(name), "x-") && !strings.HasSuffix(mode, "-with-x") {
			continue
		}
		conditions++
		if got, ok := sent[string(name)]; ok && (value.Kind == frame.KindVoid || got == describe(value, 1)) {
			met++
		}
	}
	if strings.HasPrefix(mode, "any") {
		return met > 0
	}
	return met == conditions
}

// describe gives two values the same text when RabbitMQ finds them equal.
func describe(v frame.Value, timestampScale int64) string {
	if n, ok := v.Int(); ok {
		return fmt.Sprint(n)
	}
	if f, ok := v.Float(); ok {
		return fmt.Sprint("float ", f)
	}
	switch v.Kind {
	case frame.KindTimestamp:
		n := new(big.Int).SetUint64(binary.BigEndian.Uint64(v.Data))
		return n.Mul(n, big.NewInt(timestampScale)).String()
	case frame.KindBool:
		return fmt.Sprint(v.IsTrue())
	case frame.KindString, frame.KindBytes:
		return fmt.Sprintf("%q", v.Data)
	case frame.KindArray, frame.KindTable:
		var items []string
		for element := range v.Elements() {
			items = append(items, fmt.Sprint(element.Kind, " ", describe(element, 1)))
		}
		for name, value := range v.Table().All() {
			items = append(items, fmt.Sprintf("%q: %s %s", name, value.Kind, describe(value, 1)))
		}
		return fmt.Sprint(items)
	}
	return fmt.Sprintf("%s %x", v.Kind, v.Data)
}
