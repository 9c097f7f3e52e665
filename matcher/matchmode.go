package matcher

import (
	"bytes"
	"fmt"

	"leveret.example/leveret/frame"
)

const matchModeArgument = "x-match"

// matchMode is how a headers binding reads its arguments. The zero value, "all", is the default.
type matchMode struct {
	anyOf bool // one condition is enough
	withX bool // names that start with "x-" are conditions too
}

var matchModes = map[string]matchMode{
	"all":        {},
	"any":        {anyOf: true},
	"all-with-x": {withX: true},
	"any-with-x": {anyOf: true, withX: true},
}

// CheckHeadersBinding refuses a bad x-match argument, in RabbitMQ's words.
func CheckHeadersBinding(arguments frame.Table) error {
	value, ok := arguments.Get(matchModeArgument)
	if !ok {
		return nil
	}
	if value.Kind != frame.KindString {
		//nolint:staticcheck // Clients see this text, capital included.
		return fmt.Errorf("Invalid x-match field type %s (value %s); expected longstr", value.Kind, erlangTerm(value))
	}
	if _, ok := matchModes[string(value.Data)]; !ok {
		//nolint:staticcheck // Clients see this text, capital included.
		return fmt.Errorf("Invalid x-match field value %s; expected all, any, all-with-x, or any-with-x", erlangTerm(value))
	}
	return nil
}

func matchModeOf(arguments frame.Table) matchMode {
	value, _ := arguments.Get(matchModeArgument)
	return matchModes[string(value.Data)]
}

func (m matchMode) ignores(name []byte) bool {
	return string(name) == matchModeArgument || !m.withX && bytes.HasPrefix(name, []byte("x-"))
}
