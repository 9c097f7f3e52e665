// Package admin is the broker's HTTP side: RabbitMQ's management API, Leveret's additions to it,
// metrics and profiles.
package admin

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"leveret.example/leveret/shard/mail"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 2 * time.Minute
	idleTimeout   = 2 * time.Minute
	maxHeaderSize = 64 << 10
	// idleCalls is how many connections to each other node are kept: enough for a console's round of requests.
	idleCalls = 8
)

// guardedRoots are the first segments of the paths that need a login. The rest are the console's.
var guardedRoots = []string{"api", "metrics", "debug"}

type server struct {
	Broker
	id       mail.NodeID // zero for a single node
	peers    http.Transport
	started  time.Time
	origins  http.CrossOriginProtection
	samplers samplers
}

// Server serves users, and in a cluster, the other nodes.
type Server struct {
	*http.Server
	forPeers http.Server
	peers    *http.Transport
}

// NewServer returns a server for the broker, which answers other nodes from now on.
func NewServer(broker Broker) *Server {
	s := &server{Broker: broker, started: time.Now()}
	errorLog := slog.NewLogLogger(broker.Logger.Handler(), slog.LevelWarn)
	web := &Server{peers: &s.peers, Server: &http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderSize,
		ErrorLog:          errorLog,
	}}
	if broker.Cluster != nil {
		// The caller hangs up first, so that no call meets a connection that is closing.
		s.id, s.peers.DialContext, s.peers.IdleConnTimeout, s.peers.MaxIdleConnsPerHost = broker.Cluster.ID(), s.dialPeer, idleTimeout/2, idleCalls
		web.forPeers.Handler, web.forPeers.ReadTimeout, web.forPeers.ErrorLog = http.HandlerFunc(s.answerPeer), idleTimeout, errorLog
		go func() { _ = web.forPeers.Serve(broker.Cluster.Calls()) }() // it returns when closed
	}
	return web
}

// Close ends every connection.
func (s *Server) Close() error {
	defer s.peers.CloseIdleConnections()
	return errors.Join(s.Server.Close(), s.forPeers.Close())
}

func (s *server) ServeHTTP(w http.ResponseWriter, raw *http.Request) {
	header, segments := w.Header(), segmentsOf(raw.URL)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "no-referrer")
	if s.Console != nil && !slices.Contains(guardedRoots, segments[0]) {
		header.Set("Content-Security-Policy", consolePolicy)
		s.Console.ServeHTTP(w, raw)
		return
	}
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")

	r := &request{Request: raw, silent: map[mail.NodeID]bool{}}
	result, err := s.answer(r, segments, header)
	if err == nil {
		result, err = shape(result, r)
	}
	if err != nil {
		f := failureOf(err)
		if f == errLogin && r.Header.Get("X-Requested-With") == "" {
			header.Set("WWW-Authenticate", `Basic realm="Leveret"`)
		}
		result = reply{status: f.status, body: f}
	}
	send(w, r, result)
}

// consolePolicy lets the console use its own files and this API, and nothing else.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (s *server) answer(r *request, segments []string, header http.Header) (any, error) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	route, methods := findRoute(method, segments)
	if route == nil && methods == nil {
		return nil, errNotFound
	} else if route == nil {
		header.Set("Allow", strings.Join(methods, ", "))
		return nil, &failure{http.StatusMethodNotAllowed, "method_not_allowed", "Method Not Allowed"}
	}
	// A browser adds a remembered login to requests that another site's page makes.
	if err := s.origins.Check(r.Request); err != nil {
		return nil, &failure{http.StatusForbidden, "forbidden", "a page of another site may not change anything"}
	}
	if route.level == anyone {
		return route.handle(s, r)
	}
	if err := s.logIn(r); err != nil {
		return nil, err
	}
	for i, segment := range route.segments {
		if name, ok := placeholder(segment); ok {
			r.SetPathValue(name, segments[i])
		}
	}
	namesVHost := slices.Contains(route.segments, "{vhost}")
	if namesVHost {
		r.vhost = s.Catalog.VHost(r.PathValue("vhost"))
	}
	if err := r.authorize(route.level); err != nil {
		return nil, err
	}
	if namesVHost && r.vhost == nil {
		return nil, errNotFound
	}
	return route.handle(s, r)
}
