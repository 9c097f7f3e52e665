package admin

import (
	"errors"
	"fmt"
	"net/http"

	"leveret.example/leveret/frame"
)

// failure is an error as the API reports it.
type failure struct {
	status int
	Kind   string `json:"error"`
	Reason string `json:"reason"`
}

func (f *failure) Error() string { return f.Reason }

var (
	errNotFound = &failure{http.StatusNotFound, "Object Not Found", "Not Found"}
	errLogin    = &failure{http.StatusUnauthorized, "not_authorized", "Not_Authorized"}
	errNotYours = notAuthorised("User not authorised to access object")
)

func notAuthorised(reason string) error {
	return &failure{http.StatusUnauthorized, "not_authorised", reason}
}

func badRequest(format string, args ...any) error {
	return &failure{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

// failureOf gives a refusal by the catalog or over AMQP the status that RabbitMQ gives it.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	refusal, ok := errors.AsType[*frame.Exception](err)
	switch {
	case !ok || refusal.Code == frame.InternalError:
		return &failure{http.StatusInternalServerError, "internal_server_error", err.Error()}
	case refusal.Code == frame.NotFound:
		return &failure{http.StatusNotFound, "not_found", refusal.Text}
	case refusal.Code == frame.AccessRefused:
		return &failure{http.StatusUnauthorized, "not_authorised", refusal.Text}
	}
	return &failure{http.StatusBadRequest, "bad_request", refusal.Text}
}
