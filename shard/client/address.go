package client

import (
	"leveret.example/leveret/frame"
	"leveret.example/leveret/shard/message"
)

// AddressOf returns what a publish with this key and these headers would be routed by: its keys,
// with those of CC and BCC, and its properties.
func AddressOf(key []byte, headers frame.Table) (keys [][]byte, properties frame.Properties, err error) {
	m := &message.Message{Properties: frame.NoProperties.WithHeaders(headers)}
	err = noteExtraKeys(m)
	return appendKeys(appendKeys([][]byte{key}, m.Notes, ccHeader), m.Notes, bccHeader), m.Properties, err
}
