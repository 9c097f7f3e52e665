package admin

import (
	"net/url"
	"slices"
	"strings"
)

// handler answers a request that has passed its route's access check. The result is sent as JSON,
// unless it is a reply or an http.Handler. Nil means 204.
type handler func(*server, *request) (any, error)

// route is one method on one shape of path.
type route struct {
	method   string
	segments []string // each a literal, or a {name}
	level    level
	handle   handler
}

// routes is the routing table. It is not a ServeMux, which takes the vhost %2F for a closing slash
// and redirects away from names such as "" and "..".
var routes []*route

// register adds a route such as "GET /api/queues/{vhost}". Each file calls it from its init.
// A {vhost} that does not exist is answered with 404 before the handler is called.
func register(pattern string, level level, handle handler) {
	method, path, _ := strings.Cut(pattern, " /")
	routes = append(routes, &route{method, strings.Split(path, "/"), level, handle})
}

func placeholder(segment string) (name string, ok bool) {
	return strings.Trim(segment, "{}"), strings.HasPrefix(segment, "{")
}

// segmentsOf splits a path into decoded names. One closing slash is ignored.
func segmentsOf(u *url.URL) []string {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(u.EscapedPath(), "/"), "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath is always valid
	}
	return segments
}

func (r *route) matches(segments []string) bool {
	return slices.EqualFunc(r.segments, segments, func(own, given string) bool {
		// Only an exchange can have no name. Elsewhere an empty one would widen the request to all.
		name, open := placeholder(own)
		return own == given || open && (given != "" || name == "exchange" || name == "source")
	})
}

// outranks reports whether r has a literal where the two first differ.
func (r *route) outranks(other *route) bool {
	for i, segment := range r.segments {
		if _, open := placeholder(segment); segment != other.segments[i] {
			return !open
		}
	}
	return false
}

// findRoute returns the best route, or if there is none, the methods that the path does have.
func findRoute(method string, segments []string) (found *route, methods []string) {
	for _, r := range routes {
		switch {
		case !r.matches(segments):
		case r.method != method:
			methods = append(methods, r.method)
		case found == nil || r.outranks(found):
			found = r
		}
	}
	return found, methods
}
