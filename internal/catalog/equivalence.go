package catalog

import (
	"bytes"
	"fmt"

	"leveret.example/leveret/frame"
)

func inequivalent(resource fmt.Stringer, name, received, current string) error {
	return frame.Errorf(frame.PreconditionFailed,
		"inequivalent arg '%s' for %s: received %s but current is %s", name, resource, received, current)
}

func sameField[T comparable](resource fmt.Stringer, name string, received, current T) error {
	if received == current {
		return nil
	}
	return inequivalent(resource, name, fmt.Sprintf("'%v'", received), fmt.Sprintf("'%v'", current))
}

// sameArgument compares one argument of two declarations. Integer widths do not count.
func sameArgument(resource fmt.Stringer, name string, received, current frame.Table) error {
	a, hasA := received.Get(name)
	b, hasB := current.Get(name)
	switch {
	case a.Kind == b.Kind && bytes.Equal(a.Data, b.Data):
		return nil
	case !hasA:
		return inequivalent(resource, name, "none", typedText(b))
	case !hasB:
		return inequivalent(resource, name, typedText(a), "none")
	}
	return sameField(resource, name, plain(a), plain(b))
}

func typedText(v frame.Value) string {
	return fmt.Sprintf("the value '%v' of type '%s'", plain(v), v.Kind)
}

// plain returns a value in a form that compares and prints.
func plain(v frame.Value) any {
	if n, ok := v.Int(); ok {
		return n
	}
	if f, ok := v.Float(); ok {
		return f
	}
	if v.Kind == frame.KindBool {
		return v.IsTrue()
	}
	return string(v.Data)
}
