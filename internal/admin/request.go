package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

// maxBodySize bounds every body but a message's and that of definitions.
const maxBodySize = 2 << 20

// request is an HTTP request from a user who has logged in. PathValue gives the route's {names}.
type request struct {
	*http.Request
	user   *catalog.User
	vhost  *catalog.VHost       // nil unless the path has a {vhost}
	silent map[mail.NodeID]bool // the nodes that have failed to answer for it
}

// read returns a body of at most limit bytes.
func (r *request) read(limit int64) ([]byte, error) {
	tooLarge := &failure{http.StatusRequestEntityTooLarge, "payload_too_large", fmt.Sprintf("the body is longer than %d bytes", limit)}
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case err != nil:
		return nil, badRequest("cannot read the body: %v", err)
	case int64(len(body)) > limit:
		return nil, tooLarge
	}
	return body, nil
}

// decode reads a JSON body into target. An empty body leaves it as it is.
func (r *request) decode(target any) error { return r.decodeWithin(maxBodySize, target) }

func (r *request) decodeWithin(limit int64, target any) error {
	body, err := r.read(limit)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	// These texts quote no value, since it might be a password.
	err = json.Unmarshal(body, target)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("the value of '%s' has the wrong type", wrong.Field)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return badRequest("not_json")
	}
	return badRequestFrom(err)
}

// flag reports whether a query parameter is "true".
func (r *request) flag(name string) bool { return r.URL.Query().Get(name) == "true" }

// number returns a query parameter from lowest to highest, or fallback if it is absent.
func (r *request) number(name string, fallback, lowest, highest int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < lowest || n > highest {
		return 0, badRequest("%s must be a whole number from %d to %d", name, lowest, highest)
	}
	return n, nil
}
