package admin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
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

func unavailable(reason string) *failure {
	return &failure{http.StatusServiceUnavailable, "service_unavailable", reason}
}

// isOutage knows the cluster's refusals by their texts, since they may have come over AMQP.
func isOutage(err error) bool {
	refusal, ok := errors.AsType[*frame.Exception](err)
	return ok && (refusal.Code == catalog.ErrNoMajority.Code && reasonOf(refusal) == reasonOf(catalog.ErrNoMajority) ||
		refusal.Code == frame.NotFound && strings.HasSuffix(refusal.Text, "too few of its nodes can be reached"))
}

// badRequestFrom makes 400 of an error that has no status yet.
func badRequestFrom(err error) error {
	if _, has := errors.AsType[*failure](err); has || err == nil || isOutage(err) {
		return err
	}
	return badRequest("%v", err)
}

// validationFailed words the refusal of a policy or a parameter as clients expect.
func validationFailed(err error) error {
	if refusal, ok := errors.AsType[*frame.Exception](err); ok && refusal.Code == frame.PreconditionFailed {
		return badRequest("Validation failed\n\n%s", strings.TrimPrefix(reasonOf(refusal), "Validation failed\n\n"))
	}
	return err
}

func reasonOf(refusal *frame.Exception) string {
	return strings.TrimPrefix(refusal.Text, refusal.Code.String()+" - ")
}

// failureOf gives a refusal by the catalog or over AMQP the status that RabbitMQ gives it.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	refusal, ok := errors.AsType[*frame.Exception](err)
	switch {
	case isOutage(err):
		return unavailable(reasonOf(refusal))
	case !ok || refusal.Code == frame.InternalError || refusal.Code == frame.ResourceError:
		return &failure{http.StatusInternalServerError, "internal_server_error", err.Error()}
	case refusal.Code == frame.NotFound:
		return &failure{http.StatusNotFound, "not_found", reasonOf(refusal)}
	case refusal.Code == frame.AccessRefused:
		return &failure{http.StatusUnauthorized, "not_authorised", reasonOf(refusal)}
	}
	return &failure{http.StatusBadRequest, "bad_request", reasonOf(refusal)}
}
