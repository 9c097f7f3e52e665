package admin

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"leveret.example/leveret/internal/catalog"
)

// do runs a catalog command. After an error its results must not be read, since it may still be running.
func (s *server) do(r *request, command catalog.Command) error {
	done := make(chan error, 1)
	s.Catalog.Submit(command, func(err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

// put answers a command that creates something or replaces it.
func (s *server) put(r *request, existed bool, command catalog.Command) (any, error) {
	if err := s.do(r, command); err != nil || existed {
		return nil, err
	}
	return reply{status: http.StatusCreated}, nil
}

// remove answers a command that removes something.
func (s *server) remove(r *request, exists bool, command catalog.Command) (any, error) {
	if !exists {
		return nil, errNotFound
	}
	return nil, s.do(r, command)
}

// show answers with the row of one thing, if it exists.
func show[Thing, Row any](thing *Thing, row func(*Thing) Row) (any, error) {
	if thing == nil {
		return nil, errNotFound
	}
	return row(thing), nil
}

// sortedBy collects things in the order of a key, since the catalog yields them in none.
func sortedBy[Thing any](things iter.Seq[Thing], key func(Thing) string) []Thing {
	type keyed struct {
		key   string
		thing Thing
	}
	var all []keyed
	for thing := range things {
		all = append(all, keyed{key(thing), thing})
	}
	slices.SortFunc(all, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	sorted := make([]Thing, len(all))
	for i := range all {
		sorted[i] = all[i].thing
	}
	return sorted
}

// required refuses a body that lacks a field.
func required[Value any](name string, field *Value) error {
	if field == nil {
		return badRequest("[{key_missing,%s}]", name)
	}
	return nil
}

// lenientBool also reads "true" and "false", as RabbitMQ does.
type lenientBool bool

func (b *lenientBool) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `true`, `"true"`:
		*b = true
	case `false`, `"false"`, `null`:
	default:
		return badRequest("not_boolean")
	}
	return nil
}
